import Foundation
import MCPListen
import Testing

enum Servers {
    static let launcher = setting("SPRINT_SERVER")

    static func stdio() throws -> Client { try Client(command: [launcher]) }

    static func older() throws -> Client { try Client(url: setting("OLDER_URL")) }

    static func tasks() throws -> Client { try Client(url: setting("TASKS_URL")) }

    static func mirror(_ configure: (inout ClientOptions) -> Void = { _ in }) throws -> Client {
        var options = ClientOptions()
        configure(&options)
        return try Client(url: setting("MIRROR_URL"), options: options)
    }

    private static func setting(_ name: String) -> String {
        guard let value = ProcessInfo.processInfo.environment[name] else {
            fatalError("`make test-swift` sets \(name)")
        }
        return value
    }
}

final class HTTPServer {
    private var process = Process()
    private(set) var url = ""

    init() throws { try start() }

    deinit { kill() }

    /// On the same port as before, if it has run before.
    func start() throws {
        let output = Pipe()
        process = Process()
        process.executableURL = URL(filePath: Servers.launcher)
        process.arguments = ["--http", String(URL(string: url)?.port ?? 0)]
        process.standardOutput = output
        try process.run()
        url = String(decoding: output.fileHandleForReading.availableData, as: UTF8.self)
            .trimmingCharacters(in: .newlines)
    }

    func kill() {
        guard process.isRunning else { return }
        Foundation.kill(process.processIdentifier, SIGKILL)
        process.waitUntilExit()
    }
}

/// A stdio server that repeats all it is sent on its stderr, so that the client's log shows the wire.
struct TappedServer {
    let client: Client
    let log = Notes()

    init(_ configure: (inout ClientOptions) -> Void = { _ in }) throws {
        var options = ClientOptions()
        configure(&options)
        options.onLog = { [log] level, line in log.add("\(level) \(line)") }
        let tap = #"echo "$GREETING from $PWD" >&2; sed -u 'w /dev/stderr' | "$0""#
        client = try Client(command: ["/bin/sh", "-c", tap, Servers.launcher], options: options)
    }

    func waitForCancellation() async throws { try await log.wait(for: "notifications/cancelled") }
}
