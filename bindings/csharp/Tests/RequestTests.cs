namespace McpListen.Tests;

internal static class RequestTests
{
    public static async Task EveryKindOfRequestIsAnswered()
    {
        using var client = Servers.Stdio();
        var server = await client.GetServerInfoAsync();
        Equal(("sprint-board", "1.0.0", "2026-07-28"), (server.Name, server.Version, server.Revision));
        var tool = (await client.ListToolsAsync()).Items.Single(item => item.Name == "complete_task");
        Equal("Tick a task", tool.Description);
        Contains("\"task\"", tool.SchemaJson);
        Same(["standup"], (await client.ListPromptsAsync()).Items.Select(item => item.Name));
        Same([Sprint, "board://logo"], (await client.ListResourcesAsync()).Items.Select(item => item.Uri));
        Contains("resourceTemplates", (await client.ListResourceTemplatesAsync()).Json);
        Contains("standup", (await client.RequestAsync("prompts/list")).Json);
        var message = (await client.GetPromptAsync("standup", """{"name": "Zoë"}""")).Items.Single();
        Equal(("user", "text", "What did Zoë finish?"), (message.Role, message.Kind, message.Text));
    }

    public static async Task ABlobArrivesDecoded()
    {
        using var client = Servers.Stdio();
        var logo = (await client.ReadResourceAsync("board://logo")).Items.Single();
        Same<byte>([0x89, 0x50, 0x4E, 0x47, 0x00, 0xFF], logo.Data.ToArray());
        Equal(("image/png", (string?)null), (logo.MimeType, logo.Text));
    }

    public static async Task ADisposedResultKeepsOnlyWhatWasAskedFor()
    {
        using var client = Servers.Stdio();
        var result = await client.ReadResourceAsync(Sprint);
        var item = result.Items.Single();
        using var written = new MemoryStream();
        item.CopyTo(written);
        Same(written.ToArray(), item.Data.ToArray());
        result.Dispose();
        Equal((Sprint, FreshBoard.Length), (item.Uri, item.Data.Length));
        await Throws<ObjectDisposedException>(() => Task.FromResult(item.Text));
        await Throws<ObjectDisposedException>(() => Task.FromResult(result.Json));
    }

    public static async Task TypedFieldsNeedNoJsonParser()
    {
        using var client = McpClient.Stdio([Servers.Mirror]);
        var tools = (await client.ListToolsAsync()).Items.ToDictionary(tool => tool.Name!);
        static (bool, bool, bool, bool) Hints(McpItem tool) =>
            (tool.IsReadOnly, tool.IsDestructive, tool.IsIdempotent, tool.IsOpenWorld);
        Equal((true, false, true, false), Hints(tools["double"]));
        Equal((false, true, false, true), Hints(tools["link"]));
        Contains("integer", tools["double"].OutputSchemaJson);
        Equal("""{"result":42}""", (await client.CallToolAsync("double", """{"number": 21}""")).StructuredJson);
        var link = (await client.CallToolAsync("link")).Items.Single();
        Equal(("2025-01-12T15:00:58Z", 12), (link.LastModified, link.ResourceSize));
        Equal(null, tools["link"].ResourceSize);
    }

    public static async Task ATemplateIsCompletedAndExpanded()
    {
        const string template = "mirror://reads/{name}";
        using var client = McpClient.Stdio([Servers.Mirror]);
        var completion =
            await client.CompleteAsync(CompletionTarget.Template, template, "name", "Zo", """{"a": "b"}""");
        Same(["ref/resource", "name", "Zo", "b"], completion.Values);
        Equal((10, true), (completion.Total, completion.HasMore));
        Equal("ref/prompt", (await client.CompleteAsync(CompletionTarget.Prompt, "any", "name")).Values[0]);
        Equal("mirror://reads/a%20b", McpClient.ExpandTemplate(template, """{"name": "a b"}"""));
        await Fails(ErrorKind.Invalid, () => Task.FromResult(McpClient.ExpandTemplate("{")));
    }

    public static async Task FailuresKeepTheServersCodeAndWords()
    {
        using var client = Servers.Stdio();
        var refusal = await Fails(ErrorKind.Rejected, () => client.GetPromptAsync("gossip"));
        Equal(-32602, refusal.RpcCode);
        Contains("no prompt gossip", refusal.Message);
        var failedTool = await client.CallToolAsync("complete_task", """{"board": "sprint", "task": "nap"}""");
        That(failedTool.IsError, "the tool reports failure");
    }

    public static async Task CancellingARequestCancelsItOnTheWire()
    {
        using var server = new TappedServer();
        using var impatience = new CancellationTokenSource();
        var call = server.Client.CallToolAsync("sleep", AnHour, cancellation: impatience.Token);
        await server.Shows("\"sleep\"");
        impatience.Cancel();
        Equal(impatience.Token, (await Throws<OperationCanceledException>(() => call)).CancellationToken);
        await server.IsToldToCancel();
    }

    public static async Task ARequestTimesOut()
    {
        using var client = Servers.Stdio();
        var options = new CallOptions { Timeout = TimeSpan.Zero };
        await Fails(ErrorKind.Timeout, () => client.CallToolAsync("sleep", AnHour, options));
    }

    public static async Task BadArgumentsAreRefused()
    {
        using var client = Servers.Stdio();
        await Fails(ErrorKind.Invalid, () => client.CallToolAsync("sleep", "{"));
        await Fails(ErrorKind.Invalid, () => client.ListenAsync(new Filter()));
        await Fails(ErrorKind.Invalid, () => Task.FromResult(McpClient.Http("no scheme")));
        await Throws<ArgumentException>(() => client.ReadResourceAsync(Sprint + "\0/cut"));
        await Throws<ArgumentException>(() => Task.FromResult(Servers.Stdio(new ClientOptions { MaxCacheBytes = -1 })));
    }

    public static async Task ProgressComesBeforeTheResult()
    {
        using var client = McpClient.Stdio([Servers.Mirror]);
        var steps = new List<string>();
        var progress = new Reporter(step => steps.Add($"{step.Message}: {step.Done}/{step.Total}"));
        await client.CallToolAsync("count_to_two", options: new CallOptions { Progress = progress });
        Same(["step 1: 1/2", "step 2: 2/2"], steps);

        var faulty = new CallOptions { Progress = new Reporter(_ => throw new FormatException()) };
        await Throws<FormatException>(() => client.CallToolAsync("count_to_two", options: faulty));
    }

    private sealed class Reporter(Action<CallProgress> report) : IProgress<CallProgress>
    {
        public void Report(CallProgress value) => report(value);
    }
}
