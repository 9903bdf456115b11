#nullable enable
using System;

namespace McpListen
{
    /// <summary>Options for one request, or for a listen's wait for its acknowledgement.</summary>
    public sealed class CallOptions
    {
        /// <summary>60 s unless set. <see cref="System.Threading.Timeout.InfiniteTimeSpan"/> waits for ever.</summary>
        public TimeSpan? Timeout { get; set; }
        /// <summary>Asks the server even if the cache has an answer.</summary>
        public bool BypassCache { get; set; }
        /// <summary>Gets the server's progress reports. If it throws, the call is cancelled.</summary>
        public IProgress<CallProgress>? Progress { get; set; }
        /// <summary>
        /// Lets the server make a task of a tool call, and gets that task's updates. Once it has been called, a timeout
        /// or a disposal leaves the task running. If it throws, the call and its task are cancelled.
        /// </summary>
        public Action<TaskUpdate>? OnTask { get; set; }
    }

    /// <summary>How far a request has come.</summary>
    public sealed class CallProgress
    {
        internal CallProgress(double done, double? total, string? message) =>
            (Done, Total, Message) = (done, total, message);

        /// <summary>The work done so far, in the server's own unit.</summary>
        public double Done { get; }
        /// <summary>All the work, if the server knows.</summary>
        public double? Total { get; }
        /// <summary>What the server is doing.</summary>
        public string? Message { get; }
    }
}
