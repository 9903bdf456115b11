#nullable enable
using System;
using System.Runtime.InteropServices;
using System.Threading;

namespace McpListen.Interop
{
    // The hand-written half: how C's values are read. The declarations are in Native.g.cs.
    internal static unsafe partial class Native
    {
        private const string Library = "mcp_listen";
        internal const long TicksPerMicrosecond = TimeSpan.TicksPerMillisecond / 1000;

        internal static byte Flag(bool value) => value ? (byte)1 : (byte)0;

        internal static string? ReadText(byte* text) => Marshal.PtrToStringUTF8((IntPtr)text);

        // By reference, so that it is read after the call in the first argument has set it.
        internal static void Check(mcp_status status, ref mcp_error* error)
        {
            if (status == mcp_status.MCP_OK)
            {
                return;
            }
            var failure = McpException.Of(error);
            mcp_error_free(error);
            throw failure;
        }

        internal static int Milliseconds(TimeSpan time) => time == Timeout.InfiniteTimeSpan
            ? MCP_FOREVER
            : time >= TimeSpan.Zero
                ? (int)Math.Min(Math.Ceiling(time.TotalMilliseconds), int.MaxValue)
                : throw new ArgumentOutOfRangeException(nameof(time), time, "A time cannot be negative.");

        internal static int Microseconds(TimeSpan time) => time >= TimeSpan.Zero
            ? (int)Math.Min(time.Ticks / TicksPerMicrosecond, int.MaxValue)
            : throw new ArgumentOutOfRangeException(nameof(time), time, "A time cannot be negative.");

        // In an option, zero asks for the default, so it is no limit that can be given.
        internal static long OptionalLimit(long? limit) => limit <= 0
            ? throw new ArgumentOutOfRangeException(nameof(limit), limit, "A limit must be positive.")
            : limit ?? 0;

        // In an option, zero asks for the default, so a time that was given is at least 1 ms.
        internal static int OptionalMilliseconds(TimeSpan? time) =>
            time is { } given ? (given == TimeSpan.Zero ? 1 : Milliseconds(given)) : 0;
    }
}
