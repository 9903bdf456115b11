using System.Reflection;
using System.Runtime.InteropServices;

namespace McpListen.Tests;

internal static class HostTests
{
    internal const string ScriptArgument = "--leave-watches-open";
    private const int Batch = 500;

    public static void ThePumpRunsHandlersOnlyOnThePollingThread()
    {
        using var client = Servers.Stdio(new ClientOptions { UsePump = true });
        That(!client.Poll(), "nothing is due yet");
        That((long)client.WakeDescriptor >= 0, "there is a descriptor to wait on");
        using var watch = client.Watch(new Filter(Sprint), new WatchOptions { Fetch = true });
        var threads = new HashSet<int>();
        string? board = null;
        var handling = watch.ForEachAsync(change =>
        {
            threads.Add(Environment.CurrentManagedThreadId);
            board = change.Result?.Text ?? board;
        });
        _ = client.Complete("design");
        while (board != DesignDone)
        {
            That(client.Poll(Patience), "a handler becomes due");
        }
        Same([Environment.CurrentManagedThreadId], threads);
        That(!handling.IsCompleted, "the watch goes on");
    }

    public static async Task APollStopsWhenItsTimeIsSpent()
    {
        using var client = Servers.Stdio(new ClientOptions { UsePump = true });
        That(!client.PollWithin(Patience), "nothing is due, and it does not wait");
        using var watch = client.Watch(new Filter("board://a", "board://b", "board://c", "board://d", "board://e"));
        await watch.NextAsync();
        var calls = 0;
        _ = watch.ForEachAsync(_ => calls++);
        while (calls < 3)
        {
            var before = calls;
            var ranAny = client.PollWithin(TimeSpan.Zero);
            Equal(before + (ranAny ? 1 : 0), calls);
            await Task.Yield();
        }
        await Throws<ArgumentException>(() => Task.FromResult(client.PollWithin(TimeSpan.FromSeconds(-1))));
    }

    public static void APollCopiesNothingOfALargeAsset()
    {
        const int size = 20_000_000;
        using var client = McpClient.Stdio([Servers.Mirror], new ClientOptions { UsePump = true });
        var put = client.CallToolAsync("put", $$"""{"uri": "assets://large", "size": {{size}}}""");
        while (!put.IsCompleted)
        {
            client.Poll(TimeSpan.FromMilliseconds(10));
        }
        using var watch = client.Watch(new Filter("assets://large"), new WatchOptions { Fetch = true });
        McpItem? asset = null;
        _ = watch.ForEachAsync(change => asset ??= change.Result?.Items.Single());
        var before = GC.GetAllocatedBytesForCurrentThread();
        while (asset is null)
        {
            client.Poll(Patience);
        }
        var allocated = GC.GetAllocatedBytesForCurrentThread() - before;
        That(allocated < size / 100, $"{allocated} bytes are a small part of the asset");

        client.Dispose();
        Equal((size, size, (byte)'x'), (asset.Size, asset.Data.Length, asset.Data.ToArray()[size - 1]));
        That(GC.GetAllocatedBytesForCurrentThread() - before >= size, "a copy would have been counted");
    }

    public static async Task ManyUndisposedAssetsBringOnAFullCollection()
    {
        using var client = McpClient.Stdio([Servers.Mirror]);
        await client.CallToolAsync("put", """{"uri": "assets://large", "size": 4000000}""");
        GC.Collect();
        var collections = GC.CollectionCount(GC.MaxGeneration);
        // The mirror's reads are cached, so these 600 MB cost little.
        for (var read = 0; read < 150; read++)
        {
            await client.ReadResourceAsync("assets://large");
        }
        await Until(() => GC.CollectionCount(GC.MaxGeneration) > collections);
    }

    // Only Mono has domains that can be unloaded. Unity reloads scripts that way.
    public static void ADomainWithOpenWatchesUnloads()
    {
        for (var reload = 0; reload < 3 && Type.GetType("Mono.Runtime") is not null; reload++)
        {
            var domain = AppDomain.CreateDomain("scripts");
            Equal(0, domain.ExecuteAssembly(Assembly.GetExecutingAssembly().Location, [ScriptArgument]));
            AppDomain.Unload(domain);
        }
    }

    internal static void LeaveWatchesOpen()
    {
        var pumped = Servers.Stdio(new ClientOptions { UsePump = true });
        var isSynced = false;
        _ = pumped.Watch(new Filter(Sprint)).ForEachAsync(change => isSynced |= change.Kind == EventKind.Synced);
        while (!isSynced)
        {
            pumped.Poll(Patience);
        }
        var awaited = Servers.Stdio().Watch(new Filter(Sprint));
        awaited.First(EventKind.Synced).Wait();
        _ = awaited.UrisUntilTheEnd();
    }

    // An AOT compiler can give C a pointer only to a static method that is marked for it.
    public static void EveryCallbackIsStaticAndMarkedForAot()
    {
        var callbacks = typeof(McpClient).Assembly.GetTypes()
            .SelectMany(type => type.GetFields(BindingFlags.Static | BindingFlags.Public | BindingFlags.NonPublic))
            .Where(field => field.FieldType.IsDefined(typeof(UnmanagedFunctionPointerAttribute)))
            .Select(field => ((Delegate)field.GetValue(null)).Method)
            .ToList();
        That(callbacks.Count > 0, "there are callbacks");
        Same([], callbacks.Where(method => !method.IsStatic
            || !method.CustomAttributes.Any(mark => mark.AttributeType.Name == "MonoPInvokeCallbackAttribute")));
    }

    public static async Task NothingLeaksOverAHundredThousandEvents()
    {
        using var client = Servers.Stdio();
        await Consume(client, "warm-up", 5_000);
        var before = BytesInUse();
        await Consume(client, "measured", 100_000);
        var growth = BytesInUse() - before;
        Console.WriteLine($"memory grew by {growth} bytes over 100,000 events");
        That(growth < 1_000_000, "the growth is under 10 bytes an event");
    }

    // Every URI is new, so that an event that is kept cannot hide in memory that it shares with others.
    private static async Task Consume(McpClient client, string name, int events)
    {
        for (var batch = 0; batch < events / Batch; batch++)
        {
            var uri = $"board://{name}-{batch}";
            using var subscription = await client.ListenAsync(new Filter(uri));
            await client.Touch(uri, Batch, distinct: true);
            for (var index = 0; index < Batch; index++)
            {
                Equal($"{uri}/{index}", (await subscription.NextAsync())!.Uri);
            }
        }
    }

    private static long BytesInUse()
    {
        var managed = GC.GetTotalMemory(forceFullCollection: true);
        var native = mallinfo2();
        return managed + native.InUse + native.Mapped;
    }

    [DllImport("libc.so.6")]
    private static extern HeapInfo mallinfo2();

    [StructLayout(LayoutKind.Explicit, Size = 80)]
    private readonly struct HeapInfo
    {
        [FieldOffset(32)] public readonly long Mapped;
        [FieldOffset(56)] public readonly long InUse;
    }
}
