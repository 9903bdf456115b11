import MCPListen
import Synchronization
import Testing

/// All tests are in this one suite and run in turn, since some measure the whole process.
@Suite(.serialized, .timeLimit(.minutes(5))) enum Binding {}

@discardableResult
func fails(
    _ kind: MCPError.Kind, sourceLocation: SourceLocation = #_sourceLocation, _ body: () async throws -> Any?
) async throws -> MCPError {
    var failure: MCPError?
    do { _ = try await body() } catch let error as MCPError { failure = error }
    #expect(failure?.kind == kind, sourceLocation: sourceLocation)
    return try #require(failure, sourceLocation: sourceLocation)
}

/// Collects what handlers see on other threads.
final class Notes: Sendable {
    private let notes = Mutex<[String]>([])

    var all: [String] { notes.withLock { $0 } }

    func add(_ note: String) { notes.withLock { $0.append(note) } }

    func wait(for words: String) async throws {
        while !all.contains(where: { $0.contains(words) }) { try await Task.sleep(for: .milliseconds(5)) }
    }
}
