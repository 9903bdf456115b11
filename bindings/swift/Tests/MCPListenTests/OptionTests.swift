import Foundation
import MCPListen
import Testing

extension Binding {
    struct Options {
        @Test func aChildIsStartedAndAddressedAsAsked() async throws {
            let server = try TappedServer {
                ($0.name, $0.version, $0.revision) = ("an-editor", "9.8.7", "2025-06-18")
                ($0.workingDirectory, $0.environment) = ("/usr", ["GREETING": "héllo"])
            }
            #expect(try await server.client.serverInfo().revision == "2025-06-18")
            for words in ["info stderr: héllo from /usr", "an-editor", "9.8.7"] {
                try await server.log.wait(for: words)
            }
        }

        @Test(arguments: [false, true]) func aChildGetsTheHostsEnvironmentOnlyIfAsked(inherits: Bool) async throws {
            var options = ClientOptions()
            options.inheritsEnvironment = inherits
            let script = "echo ${SPRINT_SERVER:+inherited} >&2; exit 1"
            let client = try Client(command: ["/bin/sh", "-c", script], options: options)
            let failure = try await fails(.unreachable) { try await client.listTools() }
            #expect(failure.message.contains("inherited") == inherits)
        }

        @Test func networkOptionsAndLimitsReachTheLibrary() async throws {
            let mistakes: [(scheme: String, configure: (inout ClientOptions) -> Void, words: String)] = [
                ("https", { $0.caFile = "/missing/authority.pem" }, "authority.pem"),
                ("https", { $0.certificateFile = "/missing/certificate.pem" }, "certificate.pem"),
                ("http", { $0.keyFile = "/missing/key.pem" }, "key_file"),
                ("http", { $0.proxy = "not a proxy" }, "proxy"),
                ("http", { $0.capabilitiesJSON = "[]" }, "capabilities_json"),
                ("http", { $0.maxMessageBytes = 10 }, "max_message_bytes"),
            ]
            let server = try HTTPServer()
            defer { server.kill() }
            for mistake in mistakes {
                var options = ClientOptions()
                mistake.configure(&options)
                let url = server.url.replacing("http", with: mistake.scheme)
                await #expect { try await Client(url: url, options: options).listTools() } throws: {
                    $0.localizedDescription.contains(mistake.words)
                }
            }
        }

        @Test func aConfigFileNamesItsServers() async throws {
            let file = URL.temporaryDirectory.appending(path: "\(UUID()).json")
            try JSONEncoder().encode(["mcpServers": ["board": ["command": Servers.launcher]]]).write(to: file)
            defer { try? FileManager.default.removeItem(at: file) }
            #expect(try Client.servers(inConfigFile: file.path) == ["board"])
            #expect(try await Client(configFile: file.path, server: "board").readResource(sprint).text == freshBoard)
        }

        @Test func aConfigFilesFolderAndInputsAreFilledIn() async throws {
            let file = URL.temporaryDirectory.appending(path: "\(UUID()).json")
            let entry = #"{"command": "/bin/sh", "args": ["-c", "echo $0 >&2", "${input:who} in ${workspaceFolder}"]}"#
            try Data(#"{"servers": {"echo": \#(entry)}}"#.utf8).write(to: file)
            defer { try? FileManager.default.removeItem(at: file) }
            #expect(try Client.entries(inConfigFile: file.path, workspaceFolder: "/usr").map(\.kind) == ["stdio"])
            var options = ClientOptions()
            (options.workspaceFolder, options.configInputs) = ("/usr", ["who": "Ada"])
            let client = try Client(configFile: file.path, options: options)
            #expect(try await fails(.unreachable) { try await client.listTools() }.message.contains("Ada in /usr"))
        }

        @Test(arguments: [(true, false), (true, true), (false, false)])
        func theCacheCanBeBypassedOrTurnedOff(usesCache: Bool, bypassesCache: Bool) async throws {
            let client = try Servers.mirror { $0.usesCache = usesCache }
            let first = try await client.readResource("mirror://reads/a")
            let second = try await client.readResource("mirror://reads/a", options: .init(bypassesCache: bypassesCache))
            #expect((first.text == second.text) == (usesCache && !bypassesCache))
        }

        @Test func headersAndARenewedTokenReachTheServer() async throws {
            let client = try Servers.mirror {
                $0.headers = ["X-Team": "red"]
                $0.onToken = { challenge in challenge?.contains("invalid_token") == true ? "fresh" : "expired" }
            }
            #expect(try await client.callTool("header", arguments: ["name": "x-team"]).text == "red")
            #expect(try await client.callTool("header", arguments: ["name": "authorization"]).text == "Bearer fresh")
        }

        @Test func anHTTPRefusalKeepsItsStatusAndPause() async throws {
            let client = try Servers.mirror { $0.headers = ["Authorization": "Bearer greedy"] }
            let refusal = try await fails(.rejected) { try await client.listTools() }
            #expect(refusal.httpStatus == 429 && refusal.retryAfter == .seconds(7))
        }

        @Test func aTokenHandlerThatThrowsFailsTheRequest() async throws {
            struct VaultIsLocked: Error {}
            let client = try Servers.mirror { $0.onToken = { _ in throw VaultIsLocked() } }
            let error = try await fails(.unauthorized) { try await client.listTools() }
            #expect(error.message.contains("VaultIsLocked"))
        }

        @Test func aRequestForInputIsAnswered() async throws {
            let asked = Notes()
            let client = try Servers.mirror {
                $0.onInput = { method, paramsJSON in
                    asked.add("\(method) \(paramsJSON?.contains("Who is there?") == true)")
                    return #"{"action": "accept", "content": {"name": "Zoë"}}"#
                }
            }
            #expect(try await client.callTool("greet").text == "hello Zoë")
            #expect(asked.all == ["elicitation/create true"])
        }

        @TaskLocal static var user = "nobody"

        @Test func eachHandlerHasTheTaskLocalValuesOfItsOwnCall() async throws {
            let client = try Servers.mirror {
                $0.onInput = { _, _ in #"{"action": "accept", "content": {"name": "\#(Self.user)"}}"# }
            }
            let calls = ["Ada", "Grace"].map { user in
                Self.$user.withValue(user) { Task { try await client.callTool("greet").text } }
            }
            #expect(try await [calls[0].value, calls[1].value] == ["hello Ada", "hello Grace"])
        }

        @Test(arguments: [false, true]) func aHandlerAtWorkIsCancelledWithItsCallOrItsClient(closes: Bool) async throws
        {
            let notes = Notes()
            let client = try Servers.mirror {
                $0.onInput = { _, _ in
                    notes.add("asked")
                    defer { notes.add("gave up") }
                    try await Task.sleep(for: .seconds(3600))
                    return "{}"
                }
            }
            let call = Task { try await client.callTool("greet") }
            try await notes.wait(for: "asked")
            if closes {
                client.close()
                try await fails(.cancelled) { try await call.value }
            } else {
                call.cancel()
                await #expect(throws: CancellationError.self) { try await call.value }
            }
            try await notes.wait(for: "gave up")
            client.close()
        }
    }
}
