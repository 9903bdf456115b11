namespace McpListen.Tests;

internal static class WatchTests
{
    public static async Task AWatchStaysCurrentAcrossARestart()
    {
        using var server = new HttpServer(Servers.Current);
        using var client = server.Client();
        var anHour = TimeSpan.FromHours(1);
        using var watch = client.Watch(
            new Filter(Sprint), new WatchOptions { Fetch = true, MinBackoff = anHour, MaxBackoff = anHour });
        await watch.First(EventKind.Synced);
        await client.Complete("design");
        await watch.First(change => change.Result?.Text == DesignDone);

        server.Kill();
        That((await watch.First(EventKind.Offline)).Error!.IsRetryable, "the cause can pass");
        server.StartAgain();
        client.RetryNow();

        var resync = await watch.First(EventKind.ResourceUpdated);
        Equal((true, FreshBoard), (resync.IsResync, resync.Result!.Text));
        await watch.First(EventKind.Synced);
    }

    public static async Task AWatchPollsWhatAnOlderServerCannotPush()
    {
        using var client = McpClient.Stdio([Servers.Older]);
        using var watch = client.Watch(
            new Filter(Sprint) { Tools = true }, new WatchOptions { PollInterval = TimeSpan.FromMilliseconds(50) });
        await watch.First(EventKind.Synced);
        Same([Sprint], watch.Honored.Uris);
        That(watch.Polled.Tools, "the tools are polled");
        await client.CallToolAsync("enable_reports");
        await watch.First(EventKind.ToolsChanged);
    }

    public static async Task PollingCanBeTurnedOff()
    {
        using var client = McpClient.Stdio([Servers.Older]);
        using var watch = client.Watch(new Filter { Tools = true }, new WatchOptions { UsePolling = false });
        await watch.First(EventKind.Synced);
        That(!watch.Polled.Tools, "the tools are not polled");
    }

    public static async Task UnchangedContentsCanBeSkipped()
    {
        using var client = Servers.Stdio();
        using var watch = client.Watch(new Filter(Sprint), new WatchOptions { Fetch = true, SkipUnchanged = true });
        await watch.First(EventKind.Synced);
        await Throws<McpLostException>(() => client.CallToolAsync("exit"));
        await watch.First(EventKind.Offline);
        Equal(EventKind.Synced, (await watch.First(change => change.Kind != EventKind.Offline)).Kind);
    }

    public static async Task ACollectionIsFollowedAsResourcesComeAndGo()
    {
        using var client = McpClient.Stdio([Servers.Mirror]);
        Task Put(string uri, int size) => client.CallToolAsync("put", $$"""{"uri": "{{uri}}", "size": {{size}}}""");
        await Task.WhenAll(Put("assets://old", 1), Put("other://unwanted", 1));
        using var watch = client.Watch(
            new Filter(), new WatchOptions { Prefixes = { "assets://" }, Fetch = true, MaxFetchBytes = 100 });
        Equal("assets://old", (await watch.First(EventKind.ResourceUpdated)).Uri);
        await watch.First(EventKind.Synced);
        Equal((1, 0, 0), watch.Counts);

        await Put("assets://new", 3);
        Equal(3, (await watch.First(change => change.Uri == "assets://new")).Result!.Items.Single().Size);
        await Put("assets://large", 101);
        Equal(ErrorKind.Limit, (await watch.First(change => change.Uri == "assets://large")).Error!.Kind);
        await client.CallToolAsync("drop", """{"uri": "assets://old"}""");
        Equal("assets://old", (await watch.First(EventKind.ResourceRemoved)).Uri);
    }

    public static async Task ItemsComeAndGoWhileAWatchRuns()
    {
        using var client = Servers.Stdio();
        using var watch = client.Watch(new Filter(Sprint), new WatchOptions { Fetch = true });
        await watch.First(EventKind.Synced);
        watch.Remove(new Filter(Sprint));
        await client.Complete("design");
        watch.Add(new Filter("board://missing"));
        var change = await watch.First(EventKind.ResourceUpdated);
        Equal(("board://missing", ErrorKind.NotFound), (change.Uri, change.Error!.Kind));
    }
}
