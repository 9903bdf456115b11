#nullable enable
using System;
using System.Linq;
using static McpListen.Interop.Native;

namespace McpListen.Interop
{
    // The clients that this application domain has open. They are closed before it is unloaded: the library outlives
    // the domain and would call into code that has gone, and Mono waits for each thread that has called into it to end.
    internal static class OpenClients
    {
        private static readonly object Gate = new();
        // Replaced and never changed, so that a game's loop can go through it without a lock or an allocation.
        private static volatile (mcp_client Handle, bool IsPumped)[] all = Array.Empty<(mcp_client, bool)>();

        static OpenClients() => AppDomain.CurrentDomain.DomainUnload += (_, _) => CloseAll();

        public static (mcp_client Handle, bool IsPumped)[] All => all;

        public static void Add(mcp_client client, bool isPumped)
        {
            lock (Gate)
            {
                all = all.Append((client, isPumped)).ToArray();
            }
        }

        public static void Remove(mcp_client client)
        {
            lock (Gate)
            {
                all = all.Where(open => open.Handle.id != client.id).ToArray();
            }
        }

        public static void CloseAll()
        {
            foreach (var (client, _) in all)
            {
                mcp_client_close(client);
            }
        }
    }
}
