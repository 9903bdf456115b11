namespace McpListen.Tests;

// The sprint board that the test servers serve.
internal static class Board
{
    public const string Sprint = "board://sprint";
    public const string FreshBoard = "[ ] design\n[ ] build\n[ ] ship";
    public const string DesignDone = "[x] design\n[ ] build\n[ ] ship";
    public const string AnHour = """{"ms": 3600000}""";

    public static Task Complete(this McpClient client, string task) =>
        client.CallToolAsync("complete_task", $$"""{"board": "sprint", "task": "{{task}}"}""");

    public static Task Touch(this McpClient client, string uri, int count = 1, bool distinct = false) =>
        client.CallToolAsync(
            "touch", $$"""{"uri": "{{uri}}", "count": {{count}}, "distinct": {{(distinct ? "true" : "false")}}}""");

    public static async Task<McpEvent> First(this Subscription subscription, Func<McpEvent, bool> isWanted)
    {
        await foreach (var change in subscription)
        {
            if (isWanted(change))
            {
                return change;
            }
        }
        throw new InvalidOperationException("The subscription ended first.");
    }

    public static Task<McpEvent> First(this Subscription subscription, EventKind kind) =>
        subscription.First(change => change.Kind == kind);

    public static async Task<List<string?>> UrisUntilTheEnd(this Subscription subscription)
    {
        var uris = new List<string?>();
        await foreach (var change in subscription)
        {
            uris.Add(change.Uri);
        }
        return uris;
    }
}
