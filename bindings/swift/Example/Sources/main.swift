import MCPListen

let client = try Client(command: Array(CommandLine.arguments.dropFirst()))
let watch = try client.watch(Filter(uris: ["board://sprint"]), options: WatchOptions(fetches: true))
_ = try await client.callTool("complete_task", arguments: ["board": "sprint", "task": "ship"])

following: for try await event in watch {
    switch event {
    case .resourceUpdated(_, let change):
        guard let board = try change.fetched?.get().text else { continue }
        print(board)
        if board.contains("[x] ship") { break following }
    case .offline(let error):
        print("offline: \(error)")
    default:
        break
    }
}
