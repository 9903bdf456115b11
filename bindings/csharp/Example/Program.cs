using System;
using McpListen;

using var client = McpClient.Stdio(args);
using var watch = client.Watch(new Filter("board://sprint"), new WatchOptions { Fetch = true });
await client.CallToolAsync("complete_task", "{\"board\": \"sprint\", \"task\": \"ship\"}");

await foreach (var change in watch)
{
    if (change.Error is { } error)
    {
        Console.WriteLine($"{change.Kind}: {error.Message}");
    }
    else if (change.Result is { } board)
    {
        Console.WriteLine(board.Text);
        if (board.Text.Contains("[x] ship")) break;
    }
}
