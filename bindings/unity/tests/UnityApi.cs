// A stand-in for the parts of Unity's API that the package and its sample use, with the names and types that Unity's
// scripting reference gives them. `Engine` is what Unity itself would do.
using System;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;
using UnityEditor;
using UnityEngine;
using UnityEngine.LowLevel;

namespace UnityEngine
{
    public enum RuntimeInitializeLoadType { SubsystemRegistration }

    public sealed class RuntimeInitializeOnLoadMethodAttribute : Attribute
    {
        public RuntimeInitializeOnLoadMethodAttribute(RuntimeInitializeLoadType loadType) { }
    }

    public static class Application
    {
        public static event Action quitting;
        public static bool isEditor { get; internal set; }
        internal static void Quit() => quitting?.Invoke();
    }

    public static class Debug
    {
        public static void LogWarning(object message) => Engine.Console.Add(message);
        public static void LogException(Exception exception) => Engine.Console.Add(exception);
    }

    public class MonoBehaviour
    {
        private readonly Renderer renderer = new();
        public T GetComponent<T>() => (T)(object)renderer;
    }

    public class Renderer { public Material material { get; } = new(); }

    public class Material { public Texture mainTexture { get; set; } }

    public class Texture { public byte[] Loaded { get; internal set; } }

    public class Texture2D : Texture { public Texture2D(int width, int height) { } }

    public static class ImageConversion
    {
        public static bool LoadImage(this Texture2D texture, byte[] data)
        {
            Engine.RequireMainThread();
            texture.Loaded = data;
            return true;
        }
    }
}

namespace UnityEngine.PlayerLoop
{
    public struct EarlyUpdate { }

    public struct Update { }
}

namespace UnityEngine.LowLevel
{
    public struct PlayerLoopSystem
    {
        public delegate void UpdateFunction();
        public Type type;
        public PlayerLoopSystem[] subSystemList;
        public UpdateFunction updateDelegate;
    }

    public static class PlayerLoop
    {
        private static PlayerLoopSystem current = new()
        {
            subSystemList = new[] { typeof(UnityEngine.PlayerLoop.EarlyUpdate), typeof(UnityEngine.PlayerLoop.Update) }
                .Select(phase => new PlayerLoopSystem { type = phase, subSystemList = new PlayerLoopSystem[0] })
                .ToArray(),
        };

        public static PlayerLoopSystem GetCurrentPlayerLoop() =>
            new() { subSystemList = current.subSystemList.ToArray() };
        public static void SetPlayerLoop(PlayerLoopSystem loop) => current = loop;
    }
}

namespace UnityEditor
{
    public sealed class InitializeOnLoadMethodAttribute : Attribute { }

    public static class EditorApplication
    {
        public delegate void CallbackFunction();
        public static CallbackFunction update;
        public static event Action quitting;
        public static bool isPlaying { get; set; }
        internal static void Quit() => quitting?.Invoke();
    }

    public static class AssemblyReloadEvents
    {
        public delegate void AssemblyReloadCallback();
        public static event AssemblyReloadCallback beforeAssemblyReload;
        internal static void Announce() => beforeAssemblyReload?.Invoke();
    }
}

public static class Engine
{
    private const BindingFlags Hidden = BindingFlags.NonPublic | BindingFlags.Static | BindingFlags.Instance;
    private static readonly int MainThread = Environment.CurrentManagedThreadId;

    public static List<object> Console { get; } = new();

    public static void OpenEditor()
    {
        Application.isEditor = true;
        RunMarked<InitializeOnLoadMethodAttribute>("McpListen.Editor");
    }

    public static void Play()
    {
        EditorApplication.isPlaying = true;
        RunMarked<RuntimeInitializeOnLoadMethodAttribute>("McpListen");
    }

    public static void StopPlaying()
    {
        Application.Quit();
        EditorApplication.isPlaying = false;
    }

    public static void QuitEditor() => EditorApplication.Quit();

    public static void AnnounceReload() => AssemblyReloadEvents.Announce();

    public static void Send(MonoBehaviour component, string message) =>
        component.GetType().GetMethod(message, Hidden).Invoke(component, null);

    public static void Frame()
    {
        RequireMainThread();
        EditorApplication.update?.Invoke();
        if (EditorApplication.isPlaying)
        {
            var phases = PlayerLoop.GetCurrentPlayerLoop().subSystemList;
            foreach (var system in phases.SelectMany(phase => phase.subSystemList))
            {
                system.updateDelegate();
            }
        }
    }

    public static void RequireMainThread()
    {
        if (Environment.CurrentManagedThreadId != MainThread)
        {
            throw new InvalidOperationException("This can only be called from the main thread.");
        }
    }

    private static void RunMarked<TAttribute>(string assembly)
    {
        RequireMainThread();
        var methods = Assembly.Load(assembly).GetTypes().SelectMany(type => type.GetMethods(Hidden));
        foreach (var method in methods.Where(each => each.IsDefined(typeof(TAttribute))))
        {
            method.Invoke(null, null);
        }
    }
}
