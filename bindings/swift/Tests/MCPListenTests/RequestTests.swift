import Foundation
import MCPListen
import Testing

extension Binding {
    struct Requests {
        @Test func everyKindOfRequestIsAnswered() async throws {
            let client = try Servers.stdio()
            let server = try await client.serverInfo()
            #expect([server.name, server.version, server.revision] == ["sprint-board", "1.0.0", "2026-07-28"])
            let tool = try #require(try await client.listTools().first { $0.name == "complete_task" })
            #expect(tool.description == "Tick a task")
            #expect(tool.schemaJSON?.contains(#""task""#) == true)
            #expect(try await client.listPrompts().map(\.name) == ["standup"])
            #expect(try await client.listResources().map(\.uri) == [sprint, "board://logo"])
            #expect(try await Servers.mirror().listResourceTemplates().map(\.title) == ["Reads"])
            #expect(try await client.request("prompts/list").json.contains("standup"))
            let message = try #require(try await client.getPrompt("standup", arguments: ["name": "Zoë"]).items.first)
            #expect([message.role, message.kind, message.text] == ["user", "text", "What did Zoë finish?"])
        }

        @Test func aBlobArrivesDecoded() async throws {
            let logo = try #require(try await Servers.stdio().readResource("board://logo").items.first)
            #expect(logo.data == Data([0x89, 0x50, 0x4E, 0x47, 0x00, 0xFF]))
            #expect(logo.mimeType == "image/png" && logo.text == nil)
        }

        @Test func fieldsTellOfToolsStructuredResultsAndLinks() async throws {
            let client = try Servers.mirror()
            let tool = try #require(try await client.listTools().first { $0.name == "double" })
            #expect(tool.outputSchemaJSON?.contains(#""result""#) == true && tool.resourceSize == nil)
            #expect(tool.isReadOnly && tool.isIdempotent && !tool.isDestructive && !tool.isOpenWorld)
            #expect(try await client.callTool("double", arguments: ["number": 21]).structuredJSON == #"{"result":42}"#)
            let link = try await client.callTool("link").items[0]
            #expect(link.resourceSize == 12 && link.lastModified == "2025-01-12T15:00:58Z")
        }

        @Test func aTemplateIsCompletedAndExpanded() async throws {
            let (client, template) = (try Servers.mirror(), "mirror://reads/{name}")
            let completion = try await client.complete(
                "name", of: .template(template), typed: "a", arguments: ["b": "c"])
            #expect(completion.values == ["ref/resource", "name", "a", "c"])
            #expect(completion.total == 10 && completion.hasMore)
            #expect(try await client.complete("name", of: .prompt("any")).values.first == "ref/prompt")
            #expect(try Client.expand(template: template, variables: ["name": "a b"]) == "mirror://reads/a%20b")
            try await fails(.invalid) { try Client.expand(template: "{", variables: ["name": 1]) }
        }

        @Test func aTaskOutlivesItsClientAndIsTakenUpByItsID() async throws {
            let (first, second, ids) = (try Servers.tasks(), try Servers.tasks(), Notes())
            var options = CallOptions()
            options.onTask = { task in
                guard task.status == "working", task.message == "in the oven" else { return }
                ids.add(task.id)
                first.close()
            }
            try await fails(.cancelled) { try await first.callTool("bake", options: options) }
            _ = try await second.callTool("open_oven")
            #expect(try await second.waitForTask(ids.all[0]).text == "baked")
        }

        @Test func failuresKeepTheServersCodeAndWords() async throws {
            let client = try Servers.stdio()
            let refusal = try await fails(.rejected) { try await client.getPrompt("gossip") }
            #expect(refusal.rpcCode == -32602)
            #expect(refusal.localizedDescription.contains("no prompt gossip"))
            #expect(try await client.callTool("complete_task", arguments: ["board": "sprint", "task": "nap"]).isError)
        }

        @Test func cancellingARequestCancelsItOnTheWire() async throws {
            let server = try TappedServer()
            let call = Task { try await server.client.sleepForAnHour(options: CallOptions(timeout: nil)) }
            try await server.log.wait(for: #""sleep""#)
            call.cancel()
            await #expect(throws: CancellationError.self) { try await call.value }
            try await server.waitForCancellation()
        }

        @Test func aRequestTimesOut() async throws {
            try await fails(.timeout) { try await Servers.stdio().sleepForAnHour(options: CallOptions(timeout: .zero)) }
        }

        @Test func aShutdownClosesEveryClient() async throws {
            let client = try Servers.stdio()
            _ = try await client.listTools()
            try await Client.shutdown()
            try await fails(.cancelled) { try await client.listTools() }
        }

        @Test func badArgumentsAreRefused() async throws {
            let client = try Servers.stdio()
            try await fails(.invalid) { try await client.callTool("sleep", argumentsJSON: "{") }
            try await fails(.invalid) { try await client.listen(to: Filter()) }
            try await fails(.invalid) { try await client.readResource(sprint + "\0/cut") }
            try await fails(.invalid) { try Client(url: "no scheme") }
            try await fails(.invalid) { try Servers.mirror { $0.maxCacheBytes = -1 } }
        }

        @Test func progressComesBeforeTheResult() async throws {
            let steps = Notes()
            let options = CallOptions { steps.add("\($0.message ?? ""): \($0.done)/\($0.total ?? 0)") }
            _ = try await Servers.mirror().callTool("count_to_two", options: options)
            #expect(steps.all == ["step 1: 1.0/2.0", "step 2: 2.0/2.0"])
        }
    }
}
