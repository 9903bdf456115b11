import Foundation
import MCPListen
import Testing

extension Binding {
    struct SigningIn {
        let mirror: Client
        let url: String

        init() async throws {
            mirror = try Servers.mirror()
            url = try await mirror.callTool("start_guarded").text
        }

        func open(_ configure: (inout OAuthOptions) -> Void = { $0.usesStore = false }) throws -> Client {
            var options = ClientOptions()
            configure(&options.oauth)
            return try Client(url: url, options: options)
        }

        @Test func aGrantLastsBeyondItsClientUntilSigningOut() async throws {
            let store = URL.temporaryDirectory.appending(path: "\(UUID())")
            defer { try? FileManager.default.removeItem(at: store) }
            let stored = { (oauth: inout OAuthOptions) in
                (oauth.storeDirectory, oauth.storeKey) = (store.path, Array(1...16))
                (oauth.grant, oauth.params) = (.code, ["audience": "team"])
            }
            let client = try open(stored)
            let refusal = try await fails(.unauthorized) { try await client.callTool("enter") }
            #expect(refusal.needsSignIn && refusal.challenge?.contains("resource_metadata") == true)

            try await client.signIn { prompt in
                #expect(prompt.url.contains("audience=team") && prompt.userCode == nil)
                try client.signInRedirect(try await mirror.callTool("approve", arguments: ["url": prompt.url]).text)
            }
            #expect(try await open(stored).callTool("enter").text == "welcome")
            try await client.signOut()
            try await fails(.unauthorized) { try await client.callTool("enter") }
        }

        @Test func itGivesUpIfTheURLCannotBeShown() async throws {
            struct NoBrowser: Error {}
            await #expect(throws: NoBrowser.self) { try await open().signIn { _ in throw NoBrowser() } }
        }

        @Test func itIsCancelledWithItsTask() async throws {
            let (client, notes) = (try open(), Notes())
            let signingIn = Task { try await client.signIn { _ in notes.add("shown") } }
            try await notes.wait(for: "shown")
            signingIn.cancel()
            await #expect(throws: CancellationError.self) { try await signingIn.value }
        }

        @Test func aTokenOfTheHostsOwnServesInstead() async throws {
            let client = try open()
            try client.setToken("own-token")
            #expect(try await client.callTool("enter").text == "welcome")
        }
    }
}
