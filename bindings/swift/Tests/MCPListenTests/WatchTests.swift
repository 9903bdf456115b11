import MCPListen
import Testing

extension Binding {
    struct Watching {
        @Test func aWatchStaysCurrentAcrossARestart() async throws {
            let server = try HTTPServer()
            defer { server.kill() }
            let client = try Client(url: server.url)
            var options = WatchOptions(fetches: true)
            (options.minBackoff, options.maxBackoff) = (.seconds(3600), .seconds(3600))
            let watch = try client.watch(justTheSprint, options: options)
            try await watch.first(about: "synced")
            try await client.complete("design")
            #expect(try await watch.first(about: sprint)?.change?.fetched?.get().text == designDone)

            server.kill()
            try await watch.first(about: "offline")
            try server.start()
            client.retryNow()

            let resync = try #require(try await watch.first(about: sprint)?.change)
            #expect(resync.isResync)
            #expect(try resync.fetched?.get().text == freshBoard)
            #expect(try await watch.next()?.subject == "synced")
        }

        @Test func aWatchPollsWhatAnOlderServerCannotPush() async throws {
            let client = try Servers.older()
            var options = WatchOptions()
            options.pollInterval = .milliseconds(50)
            let watch = try client.watch(Filter(uris: [sprint], tools: true), options: options)
            try await watch.first(about: "synced")
            #expect(try watch.pushed == justTheSprint)
            #expect(try watch.polled == Filter(tools: true))
            _ = try await client.callTool("enable_reports")
            #expect(try await watch.next()?.subject == "tools")
        }

        @Test func pollingCanBeTurnedOff() async throws {
            var options = WatchOptions()
            options.polls = false
            let watch = try Servers.older().watch(Filter(tools: true), options: options)
            try await watch.first(about: "synced")
            #expect(try watch.polled == Filter())
        }

        @Test func unchangedContentsCanBeSkipped() async throws {
            let client = try Servers.stdio()
            let watch = try client.watch(justTheSprint, options: WatchOptions(fetches: true, skipsUnchanged: true))
            try await watch.first(about: "synced")
            try await fails(.lost) { try await client.callTool("exit") }
            try await watch.first(about: "offline")
            #expect(try await watch.first { $0.subject != "offline" }?.subject == "synced")
        }

        @Test func aCollectionFollowsResourcesAsTheyComeAndGo() async throws {
            let client = try Servers.mirror()
            try await client.put("art://first", size: 1)
            let options = WatchOptions(fetches: true, skipsUnchanged: true, prefixes: ["art://"])
            let watch = try client.watch(Filter(), options: options)
            #expect(try await watch.first(about: "art://first")?.change?.fetched?.get().items[0].data.count == 1)
            try await watch.first(about: "synced")
            #expect(try watch.counts == (items: 1, pending: 0, failing: 0))

            try await client.put("art://second", size: 2)
            #expect(try await watch.next()?.subject == "art://second")
            _ = try await client.callTool("drop", arguments: ["uri": "art://first"])
            #expect(try await watch.next()?.subject == "removed art://first")
        }

        @Test func aLargeAssetIsTheLibrarysOwnMemoryAndOutlivesItsClient() async throws {
            let client = try Servers.mirror { $0.maxCacheBytes = 1 << 30 }
            try await client.put("large://swift", size: 20_000_000)
            let watch = try client.watch(Filter(uris: ["large://swift"]), options: WatchOptions(fetches: true))
            let asset = try #require(try await watch.first(about: "large://swift")?.change?.fetched?.get().items.first)
            try await watch.first(about: "synced")
            // Both can have one address only if neither is a copy of what the cache holds.
            let cached = try await client.readResource("large://swift").items[0]
            #expect(asset.withUnsafeBytes(\.baseAddress) == cached.withUnsafeBytes(\.baseAddress))
            client.close()
            #expect(asset.data.count == 20_000_000 && asset.data.last == UInt8(ascii: "x"))
        }

        @Test func itemsComeAndGoWhileAWatchRuns() async throws {
            let client = try Servers.stdio()
            let watch = try client.watch(justTheSprint, options: WatchOptions(fetches: true))
            try await watch.first(about: "synced")
            try watch.remove(justTheSprint)
            try await client.complete("design")
            try watch.add(Filter(uris: ["board://missing"]))
            let event = try await watch.first { $0.change != nil }
            #expect(event?.subject == "board://missing")
            try await fails(.notFound) { try event?.change?.fetched?.get() }
        }
    }
}
