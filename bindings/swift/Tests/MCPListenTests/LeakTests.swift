import CHeap
import MCPListen
import Testing

extension Binding {
    struct Leaks {
        @Test func nothingLeaksOverAHundredThousandEvents() async throws {
            let client = try Servers.stdio()
            try await consume(5_000, named: "warm-up", from: client)
            let before = bytesInUse
            try await consume(100_000, named: "measured", from: client)
            let growth = bytesInUse - before
            print("memory grew by \(growth) bytes over 100,000 events")
            #expect(growth < 1_000_000)
        }

        @Test func releasingAClientReleasesItsHandlers() async throws {
            final class Captured: Sendable {
                let notes: Notes
                init(_ notes: Notes) { self.notes = notes }
                deinit { notes.add("released") }
            }
            let notes = Notes()
            _ = try await Servers.mirror { $0.onLog = { [captured = Captured(notes)] in captured.notes.add($1) } }
                .listTools()
            try await notes.wait(for: "released")
        }

        private var bytesInUse: Int { mallinfo2().uordblks + mallinfo2().hblkhd }

        /// Every URI is new, so that an event that is kept cannot hide in memory that it shares with others.
        private func consume(_ events: Int, named name: String, from client: Client) async throws {
            let batchSize = 500
            for batch in 0..<events / batchSize {
                let uri = "board://\(name)-\(batch)"
                let subscription = try await client.listen(to: Filter(uris: [uri]))
                try await client.touch(uri, count: batchSize, distinct: true)
                let subjects = try await subscription.prefix(batchSize).subjectsUntilTheEnd()
                #expect(subjects == (0..<batchSize).map { "\(uri)/\($0)" })
            }
        }
    }
}
