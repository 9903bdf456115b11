namespace McpListen.Tests;

internal static class SignInTests
{
    public static async Task AGrantIsKeptUntilSigningOut()
    {
        using var server = await GuardedServer.Start();
        var store = Path.Combine(Path.GetTempPath(), Path.GetRandomFileName());
        var options = new ClientOptions { OAuth = { StoreDirectory = store, StoreKey = new byte[32] } };
        using var first = McpClient.Http(server.Url, options);
        var refusal = await Fails(ErrorKind.Unauthorized, () => first.CallToolAsync("enter"));
        That(refusal.NeedsSignIn, "signing in can help");
        Contains("resource_metadata", refusal.Challenge);
        await first.SignInAsync((url, _) => server.Approve(first, url));
        Equal("welcome", (await first.CallToolAsync("enter")).Text);

        using var second = McpClient.Http(server.Url, options);
        await second.SignInAsync((_, _) => throw new InvalidOperationException("The user was asked again."));
        Equal("welcome", (await second.CallToolAsync("enter")).Text);
        await second.SignOutAsync();
        await Fails(ErrorKind.Unauthorized, () => second.CallToolAsync("enter"));
        Directory.Delete(store, recursive: true);
    }

    public static async Task TheOptionsShapeTheUrlAndAHandlersExceptionEndsTheSignIn()
    {
        using var server = await GuardedServer.Start();
        using var client = McpClient.Http(server.Url, new ClientOptions
        {
            OAuth =
            {
                UseStore = false,
                Scopes = { "read", "write" },
                RedirectUri = "http://127.0.0.1/back",
                Parameters = { ["audience"] = "players" },
            },
        });
        var shown = await Throws<FormatException>(
            () => client.SignInAsync((url, userCode) => throw new FormatException(userCode ?? url)));
        foreach (var part in new[] { "scope=read+write", "%2Fback", "audience=players" })
        {
            Contains(part, shown.Message);
        }
    }

    public static async Task ASignInCanBeCancelled()
    {
        using var server = await GuardedServer.Start();
        using var client = McpClient.Http(server.Url, new ClientOptions { OAuth = { UseStore = false } });
        using var impatience = new CancellationTokenSource();
        var signIn = client.SignInAsync((_, _) => impatience.Cancel(), cancellation: impatience.Token);
        Equal(impatience.Token, (await Throws<OperationCanceledException>(() => signIn)).CancellationToken);
    }

    public static async Task AHostsOwnTokenCanBeReplaced()
    {
        using var server = await GuardedServer.Start();
        using var client = McpClient.Http(server.Url, new ClientOptions { OAuth = { UseStore = false } });
        client.SetToken("own-token");
        Equal("welcome", (await client.CallToolAsync("enter")).Text);
        client.SetToken("forged");
        await Fails(ErrorKind.Unauthorized, () => client.CallToolAsync("enter"));
    }

    // The mirror runs a server that wants OAuth, and plays the user's browser.
    private sealed class GuardedServer(McpClient mirror, string url) : IDisposable
    {
        public string Url => url;

        public static async Task<GuardedServer> Start()
        {
            var mirror = McpClient.Stdio([Servers.Mirror]);
            return new GuardedServer(mirror, (await mirror.CallToolAsync("start_guarded")).Text);
        }

        public void Approve(McpClient client, string signInUrl) =>
            client.PassRedirect(mirror.CallToolAsync("approve", $$"""{"url": "{{signInUrl}}"}""").Result.Text);

        public void Dispose() => mirror.Dispose();
    }
}
