// Usage: Scenes.exe SCENE SERVER ROUNDS. Runs a scene so many times, each in a new domain, as Unity reloads scripts.
using System;
using System.IO;
using System.Linq;
using System.Threading;
using System.Threading.Tasks;
using McpListen;
using UnityEngine;

public static class Scenes
{
    private const string Sprint = "board://sprint";
    private static string server;

    public static void TheSampleShowsTheServersImage()
    {
        Engine.Play();
        var sample = new LiveTexture { url = server, resource = "board://logo" };
        Engine.Send(sample, "OnEnable");
        var texture = sample.GetComponent<Renderer>().material.mainTexture;
        FramesUntil(() => texture.Loaded != null || Engine.Console.Any());
        Require(texture.Loaded?.Take(4).SequenceEqual(new byte[] { 0x89, 0x50, 0x4E, 0x47 }) == true, "it is a PNG");
        Engine.Send(sample, "OnDisable");
    }

    public static void TheEditorPumpsAndClosesItsClientsBeforeAReload()
    {
        Engine.OpenEditor();
        var handling = SyncedWatch();
        // An awaited watch makes a thread of the library's enter the domain, which Mono then waits for.
        var awaited = McpClient.Stdio(new[] { server }).Watch(new Filter(Sprint));
        var loop = Task.Run(async () =>
        {
            while (await awaited.NextAsync() != null) { }
        });
        FramesUntil(() => awaited.Honored.Uris.Any());
        Engine.AnnounceReload();
        FramesUntil(() => handling.IsCanceled && loop.IsCanceled);
    }

    public static void AnEditorToolsClientOutlivesAPlay()
    {
        Engine.OpenEditor();
        var client = McpClient.Stdio(new[] { server });
        Engine.Play();
        Engine.StopPlaying();
        var read = client.ReadResourceAsync(Sprint);
        FramesUntil(() => read.IsCompleted);
        Require(read.Result.Text.Contains("design"), "the board is read");
        var handling = SyncedWatch();
        Engine.QuitEditor();
        FramesUntil(() => handling.IsCanceled);
    }

    public static void APlayerClosesItsClientsWhenItQuits()
    {
        Engine.Play();
        var handling = SyncedWatch();
        Engine.StopPlaying();
        FramesUntil(() => handling.IsCanceled);
    }

    public static void AFrameKeepsToItsBudgetHoweverOftenPlayBegins()
    {
        Engine.OpenEditor();
        Engine.Play();
        Engine.Play();
        McpPump.Budget = TimeSpan.Zero;
        var uris = Enumerable.Range(0, 20).Select(index => $"board://{index}").ToArray();
        var calls = 0;
        _ = McpClient.Stdio(new[] { server }).Watch(new Filter(uris)).ForEachAsync(_ => calls++);
        while (calls < uris.Length)
        {
            var before = calls;
            Engine.Frame();
            Require(calls <= before + 1, "a frame with no time to spare runs one handler");
            Thread.Yield();
        }
    }

    public static void AHandlersExceptionReachesTheConsole()
    {
        Engine.Play();
        var watch = McpClient.Stdio(new[] { server }).Watch(new Filter(Sprint));
        _ = watch.ForEachAsync(change => throw new FormatException(change.Kind.ToString()));
        FramesUntil(() => Engine.Console.OfType<FormatException>().Any(failure => failure.Message == "Synced"));
        Require(Engine.Console.Count > 1, "the event before it was reported too");
    }

    private static void Main(string[] args)
    {
        if (!AppDomain.CurrentDomain.IsDefaultAppDomain())
        {
            server = args[1];
            typeof(Scenes).GetMethod(args[0]).Invoke(null, null);
            return;
        }
        for (var round = 0; round < int.Parse(args[2]); round++)
        {
            var domain = AppDomain.CreateDomain("scripts");
            domain.ExecuteAssembly(typeof(Scenes).Assembly.Location, args);
            AppDomain.Unload(domain);
            while (Directory.GetDirectories("/proc/self/task").Any(IsTheLibrarysThread))
            {
                Thread.Sleep(5);
            }
        }
    }

    private static bool IsTheLibrarysThread(string folder)
    {
        try
        {
            return File.ReadAllText($"{folder}/comm").StartsWith("mcp-");
        }
        catch (IOException)
        {
            return false; // It has just ended.
        }
    }

    private static Task SyncedWatch()
    {
        var isSynced = false;
        var handling = McpClient.Stdio(new[] { server }).Watch(new Filter(Sprint)).ForEachAsync(change =>
        {
            Engine.RequireMainThread();
            isSynced |= change.Kind == EventKind.Synced;
        });
        FramesUntil(() => isSynced || Engine.Console.Any());
        Require(isSynced, $"the handler did not fail: {Engine.Console.FirstOrDefault()}");
        return handling;
    }

    private static void FramesUntil(Func<bool> condition)
    {
        while (!condition())
        {
            Engine.Frame();
            Thread.Sleep(5);
        }
    }

    private static void Require(bool holds, string claim)
    {
        if (!holds)
        {
            throw new InvalidOperationException($"It is not so that {claim}.");
        }
    }
}
