#nullable enable
using System;

namespace McpListen.Interop
{
    // The defaults that differ in Unity, whose API works only on its main thread, and which shows no standard error.
    internal static class HostDefaults
    {
#if UNITY_2021_2_OR_NEWER
        public static bool UsePump => true;

        public static void Report(Exception failure) => UnityEngine.Debug.LogException(failure);
#else
        public static bool UsePump => false;

        public static void Report(Exception failure) => Console.Error.WriteLine($"An MCP handler threw {failure}");
#endif
    }
}
