using System.Reflection;
using System.Runtime.InteropServices;

namespace McpListen.Tests;

internal static class HostTests
{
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
