// The `burst` and `distinct` workloads of benches/README.md on the C# binding.
using System.Globalization;
using System.Runtime.InteropServices;
using McpListen;

var (target, script) = (args[0], args[3]);
var uris = Enumerable.Range(0, Number(args[2])).Select(index => $"file:///project/assets/{index:D6}").ToArray();
using var client = target.Contains("://") ? McpClient.Http(target) : McpClient.Stdio([target]);

await Burst(); // Warms up the JIT.
Console.WriteLine(await Burst());
Console.In.ReadToEnd();
Console.WriteLine((await client.CallToolAsync("report")).Text);

async Task<string> Burst()
{
    using var subscription = await client.ListenAsync(new Filter(uris));
    var numbers = new List<int>();
    var start = CpuNanoseconds();
    await client.CallToolAsync("play", script);
    await foreach (var change in subscription) numbers.Add(Number(change.Uri!));
    var spent = CpuNanoseconds() - start;
    return $$"""{"cpu_ns":{{spent}},"call_ns":{{CallNanoseconds()}},"numbers":[{{string.Join(',', numbers)}}]}""";
}

static int Number(string uri) => int.Parse(uri.AsSpan(uri.LastIndexOf('/') + 1), CultureInfo.InvariantCulture);

static double CallNanoseconds(int calls = 200_000)
{
    var start = CpuNanoseconds();
    for (var call = 0; call < calls; call++) ArgumentException.ThrowIfNullOrEmpty(McpClient.LibraryVersion);
    return (double)(CpuNanoseconds() - start) / calls;
}

// Process.TotalProcessorTime counts in ticks of 10 ms.
static long CpuNanoseconds()
{
    const int processCpuClock = 2;
    var time = new long[2];
    if (clock_gettime(processCpuClock, time) != 0) throw new InvalidOperationException("there is no CPU clock");
    return time[0] * 1_000_000_000 + time[1];

    [DllImport("libc")]
    static extern int clock_gettime(int clock, [Out] long[] secondsAndNanoseconds);
}
