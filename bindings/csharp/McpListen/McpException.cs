#nullable enable
using System;
using System.Threading;
using static McpListen.Interop.Native;

namespace McpListen
{
    /// <summary>What went wrong.</summary>
    public enum ErrorKind
    {
        /// <summary>The server did not answer in time.</summary>
        Timeout = mcp_status.MCP_TIMEOUT,
        /// <summary>The server ended a subscription before it acknowledged it, or a watch's stream.</summary>
        Closed = mcp_status.MCP_CLOSED,
        /// <summary>See <see cref="McpLostException"/>.</summary>
        Lost = mcp_status.MCP_LOST,
        /// <summary>See <see cref="McpUnsupportedException"/>.</summary>
        Unsupported = mcp_status.MCP_UNSUPPORTED,
        /// <summary>Only in an event: calls throw <see cref="OperationCanceledException"/>.</summary>
        Cancelled = mcp_status.MCP_CANCELLED,
        /// <summary>The server refused.</summary>
        Rejected = mcp_status.MCP_REJECTED,
        /// <summary>HTTP 401, 403 or 407, or signing in is needed or has failed.</summary>
        Unauthorized = mcp_status.MCP_UNAUTHORIZED,
        /// <summary>There is no connection, or the command did not start.</summary>
        Unreachable = mcp_status.MCP_UNREACHABLE,
        /// <summary>The answer was not MCP.</summary>
        Protocol = mcp_status.MCP_PROTOCOL,
        /// <summary>A limit was passed.</summary>
        Limit = mcp_status.MCP_LIMIT,
        /// <summary>A bad argument, such as a URL or JSON that does not parse.</summary>
        Invalid = mcp_status.MCP_INVALID,
        /// <summary>A bug in the library.</summary>
        Internal = mcp_status.MCP_INTERNAL,
        /// <summary>The server has no such resource, or no longer has the task.</summary>
        NotFound = mcp_status.MCP_NOT_FOUND,
    }

    /// <summary>A failure, with the server's own code and words where it gave any.</summary>
    public unsafe class McpException : Exception
    {
        private protected McpException(mcp_error* error) : base(ReadText(error->message))
        {
            Kind = (ErrorKind)error->status;
            RpcCode = error->rpc_code == 0 ? null : error->rpc_code;
            HttpStatus = error->http_status == 0 ? null : error->http_status;
            DataJson = ReadText(error->data_json);
            IsRetryable = error->retryable != 0;
            RetryAfter = error->retry_after_ms == 0 ? null : TimeSpan.FromMilliseconds(error->retry_after_ms);
            NeedsSignIn = error->needs_sign_in != 0;
            Challenge = ReadText(error->challenge);
        }

        /// <summary>What went wrong.</summary>
        public ErrorKind Kind { get; }
        /// <summary>The code of the server's JSON-RPC error.</summary>
        public int? RpcCode { get; }
        /// <summary>The status of the HTTP response.</summary>
        public int? HttpStatus { get; }
        /// <summary>The data of the server's JSON-RPC error.</summary>
        public string? DataJson { get; }
        /// <summary>Whether the cause may pass by itself.</summary>
        public bool IsRetryable { get; }
        /// <summary>How long the server asked to be left alone.</summary>
        public TimeSpan? RetryAfter { get; }
        /// <summary>Whether <see cref="McpClient.SignInAsync"/> can mend this.</summary>
        public bool NeedsSignIn { get; }
        /// <summary>The WWW-Authenticate header of a 401 or a 403.</summary>
        public string? Challenge { get; }

        internal static McpException Copy(mcp_error* error) => error->status switch
        {
            mcp_status.MCP_LOST => new McpLostException(error),
            mcp_status.MCP_UNSUPPORTED => new McpUnsupportedException(error),
            _ => new McpException(error),
        };

        internal static Exception Of(mcp_error* error, CancellationToken cancellation = default) =>
            error->status == mcp_status.MCP_CANCELLED
                ? new OperationCanceledException(ReadText(error->message), cancellation)
                : Copy(error);
    }

    /// <summary>The stream or the server went away, or too many events waited. Changes may have been missed.</summary>
    public sealed class McpLostException : McpException
    {
        internal unsafe McpLostException(mcp_error* error) : base(error) { }
    }

    /// <summary>The server is too old to listen to (watch it instead), or shares no protocol revision.</summary>
    public sealed class McpUnsupportedException : McpException
    {
        internal unsafe McpUnsupportedException(mcp_error* error) : base(error) { }
    }
}
