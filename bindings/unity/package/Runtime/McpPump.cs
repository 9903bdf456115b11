#nullable enable
using System;
using System.Linq;
using System.Runtime.CompilerServices;
using McpListen.Interop;
using UnityEngine;
using UnityEngine.LowLevel;
using Stopwatch = System.Diagnostics.Stopwatch;

[assembly: InternalsVisibleTo("McpListen.Editor")]

namespace McpListen
{
    /// <summary>Polls every client that uses the pump, once a frame, before the scripts' Update.</summary>
    public static class McpPump
    {
        private static readonly Stopwatch Spent = new();
        private static int budgetMicroseconds = 2000;

        /// <summary>
        /// The time that all clients' handlers may take of a frame: 2 ms unless set. No handler is cut short, and each
        /// client runs at least one that is due.
        /// </summary>
        public static TimeSpan Budget
        {
            get => TimeSpan.FromTicks(budgetMicroseconds * Native.TicksPerMicrosecond);
            set => budgetMicroseconds = Native.Microseconds(value);
        }

        internal static unsafe void Poll()
        {
            Spent.Restart();
            foreach (var (client, isPumped) in OpenClients.All)
            {
                if (isPumped)
                {
                    var left = Math.Max(0, budgetMicroseconds - Native.Microseconds(Spent.Elapsed));
                    // This fails only for a client that a handler has just disposed.
                    _ = Native.mcp_client_poll_budget(client, left, 0, null);
                }
            }
        }

        // With domain reloading turned off, each play runs this in the same domain, so it replaces its earlier self.
        [RuntimeInitializeOnLoadMethod(RuntimeInitializeLoadType.SubsystemRegistration)]
        private static void Install()
        {
            var loop = PlayerLoop.GetCurrentPlayerLoop();
            var phase = Array.FindIndex(loop.subSystemList, each => each.type == typeof(UnityEngine.PlayerLoop.Update));
            loop.subSystemList[phase].subSystemList = loop.subSystemList[phase].subSystemList
                .Where(system => system.type != typeof(McpPump))
                .Prepend(new PlayerLoopSystem { type = typeof(McpPump), updateDelegate = Poll })
                .ToArray();
            PlayerLoop.SetPlayerLoop(loop);

            // In the editor this event marks the end of a play, which the clients of editor tools outlive.
            if (!Application.isEditor)
            {
                Application.quitting += OpenClients.CloseAll;
            }
        }
    }
}
