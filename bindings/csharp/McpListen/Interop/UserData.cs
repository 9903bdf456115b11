#nullable enable
using System;
using System.Runtime.InteropServices;
using static McpListen.Interop.Native;

namespace McpListen.Interop
{
    // A C function that takes a callback's `user` pointer. Unless it fails, a last callback will follow.
    internal unsafe delegate mcp_status Starter(Arena arena, void* user, mcp_error** error);

    // Carries an object through a `user` pointer, and keeps it alive until the last callback takes it back.
    internal static unsafe class UserData
    {
        public static void Lend(object state, Starter start)
        {
            var handle = GCHandle.Alloc(state);
            try
            {
                using var arena = new Arena();
                mcp_error* error;
                Check(start(arena, (void*)GCHandle.ToIntPtr(handle), &error), ref error);
            }
            catch
            {
                handle.Free();
                throw;
            }
        }

        public static T Borrow<T>(void* user) => (T)GCHandle.FromIntPtr((IntPtr)user).Target;

        public static T TakeBack<T>(void* user)
        {
            var state = Borrow<T>(user);
            GCHandle.FromIntPtr((IntPtr)user).Free();
            return state;
        }
    }
}
