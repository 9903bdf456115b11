using System.Collections.Concurrent;
using System.Diagnostics;

namespace McpListen.Tests;

internal static class Servers
{
    public static string Current => Path.Combine(Environment.GetEnvironmentVariable("SERVERS"), "rust");
    public static string Older => Path.Combine(Environment.GetEnvironmentVariable("SERVERS"), "python-1.30");
    public static string Tasks => Path.Combine(Environment.GetEnvironmentVariable("SERVERS"), "typescript-tasks");
    public static string Mirror => Environment.GetEnvironmentVariable("MIRROR_SERVER");

    public static McpClient Stdio(ClientOptions? options = null) => McpClient.Stdio([Current], options);
}

internal sealed class HttpServer : IDisposable
{
    private readonly string launcher;
    private Process process;

    public HttpServer(string launcher)
    {
        this.launcher = launcher;
        (process, Url) = Launch(0);
    }

    public string Url { get; }

    public McpClient Client(ClientOptions? options = null) => McpClient.Http(Url, options);

    public void StartAgain()
    {
        process.Dispose();
        (process, _) = Launch(new Uri(Url).Port);
    }

    public void Kill()
    {
        if (!process.HasExited)
        {
            process.Kill();
            process.WaitForExit();
        }
    }

    public void Dispose()
    {
        Kill();
        process.Dispose();
    }

    private (Process, string) Launch(int port)
    {
        var started = Process.Start(new ProcessStartInfo(launcher, $"--http {port}")
        {
            RedirectStandardOutput = true,
            UseShellExecute = false,
        });
        return (started, started.StandardOutput.ReadLine());
    }
}

// A stdio server that repeats all it is sent on its stderr, so that the client's log shows the wire.
internal sealed class TappedServer : IDisposable
{
    private const string Tap = """echo "$GREETING from $PWD" >&2; sed -u 'w /dev/stderr' | "$0" """;
    private readonly ConcurrentQueue<(LogLevel Level, string Line)> log = new();

    public TappedServer(ClientOptions? options = null)
    {
        options ??= new ClientOptions();
        options.OnLog = (level, line) => log.Enqueue((level, line));
        Client = McpClient.Stdio(["/bin/sh", "-c", Tap, Servers.Current], options);
    }

    public McpClient Client { get; }

    public Task Shows(string words) =>
        Until(() => log.Any(entry => entry.Level == LogLevel.Info && entry.Line.Contains(words)));

    public Task IsToldToCancel() => Shows("notifications/cancelled");

    public void Dispose() => Client.Dispose();
}
