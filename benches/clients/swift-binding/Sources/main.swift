// The `burst` and `distinct` workloads of benches/README.md on the Swift binding.
import Foundation
import MCPListen

func cpuNanoseconds() -> Int {
    var time = timespec()
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time)
    return time.tv_sec * 1_000_000_000 + time.tv_nsec
}

func callNanoseconds(calls: Int = 200_000) -> Double {
    let start = cpuNanoseconds()
    for _ in 0..<calls { precondition(!Client.libraryVersion.isEmpty) }
    return Double(cpuNanoseconds() - start) / Double(calls)
}

/// Foundation's searching and parsing would cost more than the event.
func number(endingThe uri: String) -> Int {
    uri.utf8.reduce(0) { $1 == UInt8(ascii: "/") ? 0 : $0 &* 10 &+ Int($1) &- Int(UInt8(ascii: "0")) }
}

/// Off the main actor, so that no event needs a hop.
nonisolated func burst(on client: Client, uris: Int, script: String) async throws -> String {
    let filter = Filter(uris: (0..<uris).map { String(format: "file:///project/assets/%06ld", $0) })
    let subscription = try await client.listen(to: filter)
    var numbers: [Int] = []
    let start = cpuNanoseconds()
    _ = try await client.callTool("play", argumentsJSON: script)
    for try await case .resourceUpdated(let uri, _) in subscription { numbers.append(number(endingThe: uri)) }
    let spent = cpuNanoseconds() - start
    return #"{"cpu_ns":\#(spent),"call_ns":\#(callNanoseconds()),"numbers":\#(numbers)}"#
}

let arguments = CommandLine.arguments
let client = try arguments[1].contains("://") ? Client(url: arguments[1]) : Client(command: [arguments[1]])
print(try await burst(on: client, uris: Int(arguments[3])!, script: arguments[4]))
fflush(nil)
while readLine() != nil {}
print(try await client.callTool("report").text)
