namespace McpListen.Tests;

internal static class ListenTests
{
    public static async Task TheSprintRunsOverStdio()
    {
        using var client = Servers.Stdio();
        await RunTheSprint(client);
    }

    public static async Task TheSprintRunsOverHttp()
    {
        using var server = new HttpServer(Servers.Current);
        using var client = server.Client();
        await RunTheSprint(client);
    }

    public static async Task EachListHasItsOwnKindOfEvent()
    {
        foreach (var (filter, kind) in new[]
        {
            (new Filter { Tools = true }, EventKind.ToolsChanged),
            (new Filter { Prompts = true }, EventKind.PromptsChanged),
            (new Filter { Resources = true }, EventKind.ResourcesChanged),
        })
        {
            using var client = Servers.Stdio();
            using var subscription = await client.ListenAsync(filter);
            var agreed = subscription.Honored;
            Equal((filter.Tools, filter.Prompts, filter.Resources), (agreed.Tools, agreed.Prompts, agreed.Resources));
            await client.CallToolAsync("enable_reports");
            Equal(kind, (await subscription.NextAsync())!.Kind);
        }
    }

    public static async Task AGracefulEndStopsTheLoopAfterTheBacklog()
    {
        using var client = Servers.Stdio();
        using var subscription = await client.ListenAsync(new Filter(Sprint, "board://日本語"));
        await client.Touch(Sprint);
        await client.Touch("board://日本語");
        await client.CallToolAsync("end_subscriptions");
        Same([Sprint, "board://日本語"], await subscription.UrisUntilTheEnd());
    }

    public static async Task EventsCoalesceWhileTheConsumerIsSlow()
    {
        using var client = Servers.Stdio();
        using var subscription = await client.ListenAsync(new Filter(Sprint));
        for (var round = 0; round < 50; round++)
        {
            await client.Touch(Sprint);
        }
        await client.CallToolAsync("end_subscriptions");
        // Only the last few can still have been on their way when the loop began.
        var count = (await subscription.UrisUntilTheEnd()).Count;
        That(count is > 0 and < 10, $"50 updates came as a few events, not {count}");
    }

    public static async Task ADropIsLost()
    {
        using var server = new HttpServer(Servers.Current);
        using var client = server.Client();
        using var subscription = await client.ListenAsync(new Filter(Sprint));
        var loop = subscription.UrisUntilTheEnd();
        server.Kill();
        That((await Throws<McpLostException>(() => loop)).IsRetryable, "trying again can help");
    }

    public static async Task FallingTooFarBehindIsLost()
    {
        using var server = new TappedServer(new ClientOptions { MaxPendingEvents = 2 });
        using var subscription = await server.Client.ListenAsync(new Filter(Sprint));
        await server.Client.Touch(Sprint, count: 10, distinct: true);
        await server.IsToldToCancel();
        Equal($"{Sprint}/0", (await subscription.NextAsync())!.Uri);
        await Throws<McpLostException>(subscription.UrisUntilTheEnd);
    }

    public static async Task AnOlderServerIsUnsupported()
    {
        using var client = McpClient.Stdio([Servers.Older]);
        var failure = await Throws<McpUnsupportedException>(() => client.ListenAsync(new Filter(Sprint)));
        That(!failure.IsRetryable, "trying again cannot help");
    }

    public static async Task CancellingOneWaitLosesNoEvent()
    {
        using var client = Servers.Stdio();
        using var subscription = await client.ListenAsync(new Filter(Sprint));
        using var impatience = new CancellationTokenSource();
        var abandoned = subscription.NextAsync(impatience.Token).AsTask();
        var kept = subscription.NextAsync().AsTask();
        impatience.Cancel();
        Equal(impatience.Token, (await Throws<OperationCanceledException>(() => abandoned)).CancellationToken);
        await client.Complete("design");
        Equal(Sprint, (await kept)!.Uri);
    }

    public static async Task CancellingTheOwnerUnsubscribes()
    {
        using var server = new TappedServer();
        using var owner = new CancellationTokenSource();
        var subscription = await server.Client.ListenAsync(new Filter(Sprint), cancellation: owner.Token);
        var loop = subscription.UrisUntilTheEnd();
        owner.Cancel();
        await Throws<OperationCanceledException>(() => loop);
        await server.IsToldToCancel();
    }

    public static async Task LeavingTheScopeUnsubscribes()
    {
        using var server = new TappedServer();
        ulong id;
        using (var subscription = await server.Client.ListenAsync(new Filter(Sprint)))
        {
            id = subscription.Id;
        }
        await server.Shows($"\"requestId\":{id}");
    }

    public static async Task DisposingTheClientEndsAWait()
    {
        using var client = Servers.Stdio();
        using var subscription = await client.ListenAsync(new Filter(Sprint));
        var loop = subscription.UrisUntilTheEnd();
        client.Dispose();
        await Throws<OperationCanceledException>(() => loop);
    }

    public static async Task WaitingSubscriptionsHoldNoThreads()
    {
        using var client = Servers.Stdio();
        var waits = new List<Task<McpEvent?>>();
        for (var count = 0; count < 500; count++)
        {
            waits.Add((await client.ListenAsync(new Filter(Sprint))).NextAsync().AsTask());
        }
        var threads = Directory.GetDirectories("/proc/self/task").Length;
        That(threads < waits.Count / 2, $"{threads} threads are far fewer than the waits");
        await client.Complete("design");
        Same([Sprint], (await Task.WhenAll(waits)).Select(change => change!.Uri).Distinct());
    }

    public static async Task AHandlersExceptionIsReportedAndEventsGoOn()
    {
        var reported = new TaskCompletionSource<Exception>();
        using var client = Servers.Stdio(new ClientOptions { OnException = reported.SetResult });
        using var subscription = await client.ListenAsync(new Filter(Sprint));
        var calls = 0;
        var handling = subscription.ForEachAsync(_ =>
        {
            if (++calls == 1)
            {
                throw new FormatException();
            }
        });
        await client.Complete("design");
        That(await reported.Task is FormatException, "the handler's own exception is reported");
        await client.Complete("build");
        await client.CallToolAsync("end_subscriptions");
        await handling;
        That(calls > 1, "the handler is called again");
    }

    public static async Task AHandlersExceptionGoesToStandardErrorByDefault()
    {
        var (original, written) = (Console.Error, new StringWriter());
        Console.SetError(written);
        using var client = Servers.Stdio();
        using var subscription = await client.ListenAsync(new Filter(Sprint));
        var handling = subscription.ForEachAsync(_ => throw new FormatException("a bad level"));
        await client.Complete("design");
        await client.CallToolAsync("end_subscriptions");
        await handling;
        Console.SetError(original);
        Contains("a bad level", written.ToString());
    }

    private static async Task RunTheSprint(McpClient client)
    {
        using var subscription = await client.ListenAsync(new Filter(Sprint));
        Same([Sprint], subscription.Honored.Uris);
        Equal(FreshBoard, (await client.ReadResourceAsync(Sprint)).Text);
        foreach (var task in new[] { "design", "build", "ship" })
        {
            await client.Complete(task);
            var change = await subscription.First(EventKind.ResourceUpdated);
            Contains($"[x] {task}", (await client.ReadResourceAsync(change.Uri!)).Text);
        }
    }
}
