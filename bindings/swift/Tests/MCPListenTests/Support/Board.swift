// The sprint board that the test servers serve.
import MCPListen

let sprint = "board://sprint"
let justTheSprint = Filter(uris: [sprint])
let freshBoard = "[ ] design\n[ ] build\n[ ] ship"
let designDone = "[x] design\n[ ] build\n[ ] ship"

private struct Touch: Encodable {
    let uri: String
    let count: Int
    let distinct: Bool
}

private struct Put: Encodable {
    let uri: String
    let size: Int
}

extension Client {
    /// Has the mirror list a blob.
    func put(_ uri: String, size: Int) async throws {
        _ = try await callTool("put", arguments: Put(uri: uri, size: size))
    }

    func complete(_ task: String) async throws {
        _ = try await callTool("complete_task", arguments: ["board": "sprint", "task": task])
    }

    func touch(_ uri: String, count: Int = 1, distinct: Bool = false) async throws {
        _ = try await callTool("touch", arguments: Touch(uri: uri, count: count, distinct: distinct))
    }

    func sleepForAnHour(options: CallOptions = .init()) async throws {
        _ = try await callTool("sleep", arguments: ["ms": 3_600_000], options: options)
    }
}

extension Event {
    /// A resource's URI, or a word for the other kinds.
    var subject: String {
        switch self {
        case .resourceUpdated(let uri, _): uri
        case .resourceRemoved(let uri): "removed \(uri)"
        case .toolsChanged: "tools"
        case .promptsChanged: "prompts"
        case .resourcesChanged: "resources"
        case .synced: "synced"
        case .offline: "offline"
        }
    }

    var change: Change? { if case .resourceUpdated(_, let change) = self { change } else { nil } }
}

extension AsyncSequence<Event, any Error> {
    @discardableResult
    func first(about subject: String) async throws -> Event? { try await first { $0.subject == subject } }

    func subjectsUntilTheEnd() async throws -> [String] { try await reduce(into: []) { $0.append($1.subject) } }
}
