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
            ("http", new() { CapabilitiesJson = "{}" }, "capabilities_json"),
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
            OnInput = (method, paramsJson, closed) =>
            {
                Equal("elicitation/create", method);
                Contains("Who is there?", paramsJson);
                asked = closed;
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

    public static async Task ALogHandlersExceptionHarmsNothing()
    {
        var wasCalled = false;
        using var client = McpClient.Stdio(["/bin/sh", "-c", "echo hello >&2; exec \"$0\"", Servers.Current], new()
        {
            OnLog = (_, _) =>
            {
                wasCalled = true;
                throw new FormatException();
            },
        });
        await client.ListToolsAsync();
        await Until(() => wasCalled);
        Equal(FreshBoard, (await client.ReadResourceAsync(Sprint)).Text);
    }
}
