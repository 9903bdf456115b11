#nullable enable
namespace McpListen
{
    /// <summary>A call has become a task on the server, or that task's status or message has changed.</summary>
    public sealed class TaskUpdate
    {
        internal TaskUpdate(string id, string status, string? message) => (Id, Status, Message) = (id, status, message);

        /// <summary>For <see cref="McpClient.WaitForTaskAsync"/>. Keep it like a secret.</summary>
        public string Id { get; }
        /// <summary>"working", "input_required", "completed", "failed" or "cancelled".</summary>
        public string Status { get; }
        /// <summary>What the server is doing.</summary>
        public string? Message { get; }
    }
}
