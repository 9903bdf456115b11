#nullable enable
using System;
using System.Collections.Generic;
using System.Linq;
using System.Threading;
using System.Threading.Tasks;
using McpListen.Interop;
using static McpListen.Interop.Native;

namespace McpListen
{
    /// <summary>A client of one MCP server, for any number of threads. It connects when it is first used.</summary>
    public sealed partial class McpClient : IDisposable
    {
        private readonly mcp_client handle;
        private readonly ExceptionReporter reporter;

        private unsafe McpClient(ClientOptions? given, Opener open)
        {
            var options = given ?? new ClientOptions();
            reporter = new ExceptionReporter(options.OnException);
            var callbacks = new ClientCallbacks(options, reporter);
            mcp_client opened = default;
            UserData.Lend(callbacks, (arena, user, error) =>
            {
                var native = options.ToNative(arena);
                callbacks.Install(&native, user);
                mcp_client client;
                var status = open(arena, &native, &client, error);
                opened = client;
                return status;
            });
            handle = opened;
            callbacks.Opened(handle, options.UsePump);
        }

        private unsafe delegate mcp_status Opener(
            Arena arena, mcp_client_options* options, mcp_client* client, mcp_error** error);

        /// <summary>The version of the native library.</summary>
        public static unsafe string LibraryVersion => ReadText(mcp_version())!;

        /// <summary>With the pump: a descriptor or socket that is readable while <see cref="Poll"/> has work.</summary>
        public IntPtr WakeDescriptor => mcp_client_fd(handle);

        /// <summary>A client of the server at a URL.</summary>
        public static unsafe McpClient Http(string url, ClientOptions? options = null) => new(
            options, (arena, native, client, error) => mcp_client_open_http(arena.Text(url), native, client, error));

        /// <summary>A client that runs its server as a child process, from a program and its arguments.</summary>
        public static unsafe McpClient Stdio(IEnumerable<string> command, ClientOptions? options = null) =>
            new(options, (arena, native, client, error) =>
                mcp_client_open_stdio(arena.Texts(command.Append(null)), native, client, error));

        /// <summary>A client from a config file. If that has only one server, no name is needed.</summary>
        public static unsafe McpClient FromConfig(string path, string? server = null, ClientOptions? options = null) =>
            new(options, (arena, native, client, error) =>
                mcp_client_open_config(arena.Text(path), arena.Text(server), native, client, error));

        /// <summary>The names of a config file's enabled servers.</summary>
        public static IReadOnlyList<string> ServersInConfig(string path) =>
            DescribeConfig(path).Select(server => server.Name).ToArray();

        /// <summary>A config file's enabled servers, each with its URL or command.</summary>
        /// <param name="path">The file.</param>
        /// <param name="workspaceFolder">As in the options. In ~/.claude.json the servers depend on it.</param>
        public static unsafe IReadOnlyList<ConfiguredServer> DescribeConfig(string path, string? workspaceFolder = null)
        {
            using var servers = McpResult.Make((arena, result, error) =>
                mcp_config_servers_in(arena.Text(path), arena.Text(workspaceFolder), result, error));
            return servers.Items.Select(entry => new ConfiguredServer(entry)).ToArray();
        }

        /// <summary>Makes a URI from a resource template and a JSON object of its variables, by RFC 6570.</summary>
        public static unsafe string ExpandTemplate(string template, string? variablesJson = null)
        {
            using var expanded = McpResult.Make((arena, result, error) =>
                mcp_expand_template(arena.Text(template), arena.Text(variablesJson), result, error));
            return expanded.Items[0].Uri!;
        }

        /// <summary>
        /// Disposes every client in the process, other plugins' too, and waits for the library's threads and children
        /// to end. Gives false if time ran out. It is for the end of a program: a domain reload does not need it.
        /// </summary>
        public static bool Shutdown(TimeSpan timeout) => mcp_shutdown(Milliseconds(timeout)) switch
        {
            mcp_status.MCP_OK => true,
            mcp_status.MCP_TIMEOUT => false,
            _ => throw new InvalidOperationException("The library cannot shut down from here, as inside a handler."),
        };

        /// <summary>Subscribes. Once that is done, the server has acknowledged and no change is missed.</summary>
        /// <param name="filter">The changes to hear about.</param>
        /// <param name="options">They bound only the wait for the acknowledgement.</param>
        /// <param name="cancellation">Owns the subscription: cancelling it later unsubscribes.</param>
        public async Task<Subscription> ListenAsync(
            Filter filter, CallOptions? options = null, CancellationToken cancellation = default)
        {
            var sub = await Call.RunAsync<mcp_sub>(Listen(filter), options, cancellation).ConfigureAwait(false);
            return new Subscription(sub, reporter, cancellation);
        }

        /// <summary>Follows items through restarts and on older servers. It never waits for the server.</summary>
        /// <param name="filter">The items to start with, which may be none.</param>
        /// <param name="options">Whether to fetch, and how to poll and retry.</param>
        /// <param name="cancellation">Owns the watch: cancelling it unsubscribes.</param>
        public unsafe Watch Watch(Filter filter, WatchOptions? options = null, CancellationToken cancellation = default)
        {
            using var arena = new Arena();
            var items = filter.ToNative(arena);
            var native = (options ?? new WatchOptions()).ToNative(arena);
            mcp_sub watch;
            mcp_error* error;
            Check(mcp_watch(handle, &items, &native, &watch, &error), ref error);
            return new Watch(watch, reporter, cancellation);
        }

        /// <summary>Makes every watch that is backing off try at once, as when the network is back.</summary>
        public void RetryNow() => mcp_client_retry_now(handle);

        /// <summary>
        /// With <see cref="ClientOptions.UsePump"/>: runs the handlers that are due, here, and says whether there were
        /// any. Call it once a frame. Dispose the client and its subscriptions, or cancel their owners, on this thread.
        /// </summary>
        /// <param name="timeout">How long to wait if none is due.</param>
        /// <param name="maxCallbacks">The most to run; zero for all that are due.</param>
        public unsafe bool Poll(TimeSpan timeout = default, int maxCallbacks = 0)
        {
            mcp_error* error;
            return RanAny(
                mcp_client_poll(handle, Milliseconds(timeout), checked((nuint)maxCallbacks), &error), ref error);
        }

        /// <summary>Like <see cref="Poll"/>, for a frame with only so much time to spare. It never waits.</summary>
        /// <param name="budget">No handler starts after this time, but if any is due at least one runs.</param>
        /// <param name="maxCallbacks">The most to run; zero for no limit.</param>
        public unsafe bool PollWithin(TimeSpan budget, int maxCallbacks = 0)
        {
            mcp_error* error;
            return RanAny(
                mcp_client_poll_budget(handle, Microseconds(budget), checked((nuint)maxCallbacks), &error), ref error);
        }

        /// <summary>Ends the client's subscriptions and calls, and stops its child process in the background.</summary>
        public void Dispose() => mcp_client_close(handle);

        private static unsafe bool RanAny(mcp_status status, ref mcp_error* error)
        {
            if (status == mcp_status.MCP_TIMEOUT)
            {
                return false;
            }
            Check(status, ref error);
            return true;
        }

        private unsafe Twin Listen(Filter filter) => (arena, options, user, error) =>
        {
            var native = filter.ToNative(arena);
            return mcp_listen_cb(handle, &native, options, Call.ListenCallback, user, error);
        };
    }
}
