using System.Collections.Concurrent;

namespace McpListen.Tests;

internal static class OptionTests
{
    public static async Task AChildIsStartedAndAddressedAsAsked()
    {
        using var server = new TappedServer(new ClientOptions
        {
            Name = "a-game",
            Version = "9.8.7",
            Revision = "2025-06-18",
            WorkingDirectory = "/usr",
            Environment = { ["GREETING"] = "héllo" },
        });
        Equal("2025-06-18", (await server.Client.GetServerInfoAsync()).Revision);
        await Task.WhenAll(server.Shows("héllo from /usr"), server.Shows("a-game"), server.Shows("9.8.7"));
    }

    public static async Task AChildGetsTheHostsEnvironmentOnlyIfAsked()
    {
        foreach (var inherits in new[] { false, true })
        {
            using var client = McpClient.Stdio(
                ["/bin/sh", "-c", "echo ${SERVERS:+inherited} >&2; exit 1"], new() { InheritEnvironment = inherits });
            var failure = await Throws<McpException>(() => client.ListToolsAsync());
            Equal(inherits, failure.Message.Contains("inherited"));
        }
    }

    public static async Task NetworkOptionsAndLimitsReachTheLibrary()
    {
        using var server = new HttpServer(Servers.Current);
        foreach (var (scheme, options, words) in new (string, ClientOptions, string)[]
        {
            ("https", new() { CaFile = "/missing/authority.pem" }, "authority.pem"),
            ("https", new() { CertificateFile = "/missing/certificate.pem" }, "certificate.pem"),
            ("http", new() { KeyFile = "/missing/key.pem" }, "key_file"),
            ("http", new() { Proxy = "not a proxy" }, "proxy"),
            ("http", new() { MaxMessageBytes = 10 }, "max_message_bytes"),
        })
        {
            var failure = await Throws<McpException>(async () =>
            {
                using var client = McpClient.Http(server.Url.Replace("http", scheme), options);
                await client.ListToolsAsync();
            });
            Contains(words, failure.Message);
        }
    }

    public static async Task AConfigFileNamesItsServers()
    {
        var path = Path.GetTempFileName();
        File.WriteAllText(path, $$"""{"mcpServers": {"board": {"command": "{{Servers.Current}}"} } }""");
        var names = McpClient.ServersInConfig(path);
        using var client = McpClient.FromConfig(path, "board");
        File.Delete(path);
        Same(["board"], names);
        Equal(FreshBoard, (await client.ReadResourceAsync(Sprint)).Text);
    }

    public static async Task AConfigFileIsDescribedAndTakesInputsAndAWorkspace()
    {
        var path = Path.GetTempFileName();
        File.WriteAllText(path, """
            {"servers": {
                "board": {"command": "${workspaceFolder}/${input:launcher}", "description": "The sprint"},
                "remote": {"type": "http", "url": "http://127.0.0.1:1/mcp"}
            }}
            """);
        var servers = McpClient.DescribeConfig(path);
        using var client = McpClient.FromConfig(path, "board", new ClientOptions
        {
            WorkspaceFolder = Path.GetDirectoryName(Servers.Current),
            ConfigInputs = { ["launcher"] = Path.GetFileName(Servers.Current) },
        });
        File.Delete(path);
        Equal(("board", "The sprint", "stdio"), (servers[0].Name, servers[0].Description, servers[0].Transport));
        Contains("${input:launcher}", servers[0].CommandLine);
        Equal(("http", "http://127.0.0.1:1/mcp"), (servers[1].Transport, servers[1].Url));
        Equal(FreshBoard, (await client.ReadResourceAsync(Sprint)).Text);
    }

    public static async Task TheCacheCanBeBypassedOrTurnedOff()
    {
        using var server = new HttpServer(Servers.Mirror);
        using var caching = server.Client();
        using var direct = server.Client(new ClientOptions { UseCache = false });
        static async Task<bool> ReadsAnew(McpClient client, CallOptions? options = null) =>
            (await client.ReadResourceAsync("mirror://reads/a")).Text
            != (await client.ReadResourceAsync("mirror://reads/a", options)).Text;
        That(!await ReadsAnew(caching), "a read is cached");
        That(await ReadsAnew(caching, new CallOptions { BypassCache = true }), "the cache is bypassed");
        That(await ReadsAnew(direct), "the cache is off");
    }

    public static async Task HeadersAndTokensReachTheServer()
    {
        using var server = new HttpServer(Servers.Mirror);
        using var client = server.Client(new ClientOptions
        {
            Headers = { ["X-Team"] = "red" },
            OnToken = async (challenge, _) =>
            {
                await Task.Yield();
                return challenge?.Contains("invalid_token") == true ? "fresh" : "expired";
            },
        });
        Equal("red", (await client.CallToolAsync("header", """{"name": "x-team"}""")).Text);
        Equal("Bearer fresh", (await client.CallToolAsync("header", """{"name": "authorization"}""")).Text);

        using var greedy = server.Client(new ClientOptions { Headers = { ["Authorization"] = "Bearer greedy" } });
        var refusal = await Throws<McpException>(() => greedy.ListToolsAsync());
        Equal((429, TimeSpan.FromSeconds(7)), (refusal.HttpStatus, refusal.RetryAfter));

        using var signedOut = server.Client(new() { OnToken = (_, _) => throw new IOException("no vault") });
        Contains("no vault", (await Fails(ErrorKind.Unauthorized, () => signedOut.ListToolsAsync())).Message);
    }

    public static async Task InputIsAnsweredOrCancelledWithTheClient()
    {
        var answer = Task.FromResult("""{"action": "accept", "content": {"name": "Zoë"}}""");
        CancellationToken? asked = null;
        using var client = McpClient.Stdio([Servers.Mirror], new ClientOptions
        {
            OnInput = (method, paramsJson, withdrawn) =>
            {
                Equal("elicitation/create", method);
                Contains("Who is there?", paramsJson);
                asked = withdrawn;
                return answer;
            },
        });
        Equal("hello Zoë", (await client.CallToolAsync("greet")).Text);

        (answer, asked) = (new TaskCompletionSource<string>().Task, null);
        var unanswered = client.CallToolAsync("greet");
        await Until(() => asked is not null);
        client.Dispose();
        await Throws<OperationCanceledException>(() => unanswered);
        await Until(() => asked!.Value.IsCancellationRequested);
    }

    public static async Task ARequestForInputBelongsToItsCallAndIsWithdrawnWithIt()
    {
        var caller = new AsyncLocal<string>();
        var forms = new ConcurrentDictionary<string, (TaskCompletionSource<string> Answer, CancellationToken Token)>();
        using var client = McpClient.Stdio([Servers.Mirror], new ClientOptions
        {
            OnInput = (_, _, withdrawn) => forms.GetOrAdd(caller.Value, (new(), withdrawn)).Answer.Task,
        });
        using var impatience = new CancellationTokenSource();
        caller.Value = "cancelled";
        var cancelled = client.CallToolAsync("greet", cancellation: impatience.Token);
        caller.Value = "kept";
        var kept = client.CallToolAsync("greet");
        await Until(() => forms.Count == 2);

        impatience.Cancel();
        await Throws<OperationCanceledException>(() => cancelled);
        await Until(() => forms["cancelled"].Token.IsCancellationRequested);
        forms["kept"].Answer.SetResult("""{"action": "accept", "content": {"name": "Zoë"}}""");
        Equal("hello Zoë", (await kept).Text);
        That(!forms["kept"].Token.IsCancellationRequested, "an answered request is not withdrawn");
    }

    public static async Task CapabilitiesNeedNoInputHandler()
    {
        using var server = new TappedServer(
            new() { CapabilitiesJson = """{"extensions": {"com.example/hats": {}}}""" });
        await server.Client.ListToolsAsync();
        await server.Shows("com.example/hats");
    }

    public static async Task AServersLogMessagesReachTheLog()
    {
        var lines = new ConcurrentQueue<(LogLevel, string)>();
        using var client = McpClient.Stdio(
            [Servers.Tasks], new() { OnLog = (level, line) => lines.Enqueue((level, line)) });
        await client.CallToolAsync("chat");
        await Until(() => lines.Contains((LogLevel.Warning, "server: a line of warning")));
    }

    public static async Task ALogHandlersExceptionIsReported()
    {
        var reported = new TaskCompletionSource<Exception>();
        using var client = McpClient.Stdio(["/bin/sh", "-c", "echo hello >&2; exec \"$0\"", Servers.Current], new()
        {
            OnLog = (_, _) => throw new FormatException(),
            OnException = failure => reported.TrySetResult(failure),
        });
        await client.ListToolsAsync();
        That(await reported.Task is FormatException, "the handler's own exception is reported");
        Equal(FreshBoard, (await client.ReadResourceAsync(Sprint)).Text);
    }
}
