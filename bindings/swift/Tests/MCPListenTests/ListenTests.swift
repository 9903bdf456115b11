import Foundation
import MCPListen
import Testing

extension Binding {
    struct Listening {
        @Test(arguments: ["stdio", "http"]) func theSprintRuns(over transport: String) async throws {
            let server = transport == "http" ? try HTTPServer() : nil
            defer { server?.kill() }
            let client = try server.map { try Client(url: $0.url) } ?? Servers.stdio()
            let subscription = try await client.listen(to: justTheSprint)
            #expect(try await client.readResource(sprint).text == freshBoard)
            for task in ["design", "build", "ship"] {
                try await client.complete(task)
                #expect(try await subscription.next()?.subject == sprint)
                #expect(try await client.readResource(sprint).text.contains("[x] \(task)"))
            }
        }

        @Test(arguments: [
            (Filter(tools: true), "tools"), (Filter(prompts: true), "prompts"), (Filter(resources: true), "resources"),
        ])
        func eachListHasItsOwnEvent(filter: Filter, subject: String) async throws {
            let client = try Servers.stdio()
            let subscription = try await client.listen(to: filter)
            #expect(try subscription.honored == filter)
            _ = try await client.callTool("enable_reports")
            #expect(try await subscription.next()?.subject == subject)
        }

        @Test func aGracefulEndStopsTheLoopAfterTheBacklog() async throws {
            let client = try Servers.stdio()
            let uris = [sprint, "board://日本語"]
            let subscription = try await client.listen(to: Filter(uris: uris))
            for uri in uris { try await client.touch(uri) }
            _ = try await client.callTool("end_subscriptions")
            #expect(try await subscription.subjectsUntilTheEnd() == uris)
        }

        @Test func eventsCoalesceWhileTheConsumerIsSlow() async throws {
            let client = try Servers.stdio()
            let subscription = try await client.listen(to: justTheSprint)
            for _ in 1...50 { try await client.touch(sprint) }
            _ = try await client.callTool("end_subscriptions")
            // Only the last few can still have been on their way when the loop began.
            let count = try await subscription.subjectsUntilTheEnd().count
            #expect((1..<10).contains(count))
        }

        @Test func aDropIsLost() async throws {
            let server = try HTTPServer()
            let subscription = try await Client(url: server.url).listen(to: justTheSprint)
            let loop = Task { try await subscription.subjectsUntilTheEnd() }
            server.kill()
            #expect(try await fails(.lost) { try await loop.value }.isRetryable)
        }

        @Test func fallingTooFarBehindIsLost() async throws {
            let server = try TappedServer { $0.maxPendingEvents = 2 }
            let subscription = try await server.client.listen(to: justTheSprint)
            try await server.client.touch(sprint, count: 10, distinct: true)
            try await server.waitForCancellation()
            #expect(try await subscription.next()?.subject == "\(sprint)/0")
            try await fails(.lost) { try await subscription.subjectsUntilTheEnd() }
        }

        @Test func anOlderServerIsUnsupported() async throws {
            let error = try await fails(.unsupported) { try await Servers.older().listen(to: justTheSprint) }
            #expect(!error.isRetryable)
        }

        @Test func cancellingOneWaitLosesNoEvent() async throws {
            let client = try Servers.stdio()
            let subscription = try await client.listen(to: justTheSprint)
            for round in 1...200 {
                let wait = Task { try await subscription.next() }
                try await client.touch("\(sprint)/\(round)")
                wait.cancel()
                var event = try? await wait.value
                if event == nil { event = try await subscription.next() }
                #expect(event?.subject == "\(sprint)/\(round)")
            }
        }

        @Test func cancellingTheOwningTaskUnsubscribes() async throws {
            let server = try TappedServer()
            let owner = Task {
                let subscription = try await server.client.listen(to: justTheSprint)
                server.log.add("the loop begins")
                return try await subscription.subjectsUntilTheEnd()
            }
            try await server.log.wait(for: "the loop begins")
            owner.cancel()
            await #expect(throws: CancellationError.self) { try await owner.value }
            try await server.waitForCancellation()
        }

        @Test func leavingTheScopeUnsubscribes() async throws {
            let server = try TappedServer()
            let id = try await server.client.listen(to: justTheSprint).requestID
            try await server.log.wait(for: #""requestId":\#(id)"#)
        }

        @Test func closingTheClientEndsAWait() async throws {
            let client = try Servers.stdio()
            let subscription = try await client.listen(to: justTheSprint)
            let loop = Task { try await subscription.subjectsUntilTheEnd() }
            try await client.complete("design")
            client.close()
            try await fails(.cancelled) { try await loop.value }
        }

        @Test func waitingSubscriptionsHoldNoThreads() async throws {
            let client = try Servers.stdio()
            var waits: [Task<Event?, any Error>] = []
            for _ in 1...500 {
                let subscription = try await client.listen(to: justTheSprint)
                waits.append(Task { try await subscription.next() })
            }
            #expect(try FileManager.default.contentsOfDirectory(atPath: "/proc/self/task").count < waits.count / 2)
            try await client.complete("design")
            for wait in waits { #expect(try await wait.value?.subject == sprint) }
        }
    }
}
