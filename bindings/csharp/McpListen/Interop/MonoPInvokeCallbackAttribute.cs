#nullable enable
using System;

namespace McpListen.Interop
{
    // Mono's AOT compiler and IL2CPP make a native entry point for each static method with an attribute of this name.
    [AttributeUsage(AttributeTargets.Method)]
    internal sealed class MonoPInvokeCallbackAttribute : Attribute
    {
        public MonoPInvokeCallbackAttribute(Type delegateType) => DelegateType = delegateType;

        public Type DelegateType { get; }
    }
}
