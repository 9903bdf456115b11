using System.Collections.Concurrent;

namespace McpListen.Tests;

internal static class TaskTests
{
    public static async Task ATaskIsFollowedToItsResult()
    {
        using var client = McpClient.Stdio([Servers.Tasks]);
        var updates = new ConcurrentQueue<TaskUpdate>();
        var baking = client.CallToolAsync("bake", options: new CallOptions { OnTask = updates.Enqueue });
        await Until(() => updates.Any(update => (update.Status, update.Message) == ("working", "in the oven")));
        await client.CallToolAsync("open_oven");
        Equal("baked", (await baking).Text);
        Equal("completed", updates.Last().Status);
    }

    public static async Task AnotherClientTakesUpATask()
    {
        using var server = new HttpServer(Servers.Tasks);
        var id = new TaskCompletionSource<string>(TaskCreationOptions.RunContinuationsAsynchronously);
        using (var first = server.Client())
        {
            _ = first.CallToolAsync("bake", options: new CallOptions { OnTask = update => id.TrySetResult(update.Id) });
            await id.Task;
        }
        using var second = server.Client();
        await second.CallToolAsync("open_oven");
        Equal("baked", (await second.WaitForTaskAsync(await id.Task)).Text);
        await Fails(ErrorKind.NotFound, () => second.WaitForTaskAsync("no-such-task"));
    }

    public static async Task ATaskHandlersExceptionCancelsTheTask()
    {
        using var client = McpClient.Stdio([Servers.Tasks]);
        var options = new CallOptions { OnTask = update => throw new FormatException(update.Id) };
        var id = (await Throws<FormatException>(() => client.CallToolAsync("bake", options: options))).Message;
        await Throws<OperationCanceledException>(() => client.WaitForTaskAsync(id));
    }
}
