#nullable enable
using McpListen.Interop;
using UnityEditor;

namespace McpListen.Editor
{
    // Polls outside play mode, and closes the clients while scripts can still run their last handlers.
    internal static class EditorPump
    {
        [InitializeOnLoadMethod]
        private static void Install()
        {
            EditorApplication.update += PollUnlessPlaying;
            EditorApplication.quitting += OpenClients.CloseAll;
            AssemblyReloadEvents.beforeAssemblyReload += OpenClients.CloseAll;
        }

        private static void PollUnlessPlaying()
        {
            if (!EditorApplication.isPlaying)
            {
                McpPump.Poll();
            }
        }
    }
}
