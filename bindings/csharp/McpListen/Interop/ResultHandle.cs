#nullable enable
using System;
using System.Runtime.InteropServices;
using System.Threading;
using static McpListen.Interop.Native;

namespace McpListen.Interop
{
    internal unsafe delegate T ResultReader<T>(mcp_result* result);

    // A share in a result that stays in the library's memory, so that nothing is copied until it is asked for.
    internal sealed unsafe class ResultHandle : SafeHandle
    {
        // The collector sees only this small object, so it might never run, and Mono ignores GC.AddMemoryPressure.
        // So a collection is asked for whenever results of this size have been made and not freed.
        private const long BytesBetweenCollections = 256 << 20;
        private const long BytesBesideAnItemsData = 1024;
        private static long bytesSinceCollection;

        private readonly long size;

        public ResultHandle(mcp_result* borrowed) : base(IntPtr.Zero, ownsHandle: true)
        {
            SetHandle((IntPtr)mcp_result_retain(borrowed));
            for (nuint index = 0; index < borrowed->count; index++)
            {
                size += (long)borrowed->items[index]->size + BytesBesideAnItemsData;
            }
            if (Interlocked.Add(ref bytesSinceCollection, size) > BytesBetweenCollections)
            {
                Interlocked.Exchange(ref bytesSinceCollection, 0);
                ThreadPool.QueueUserWorkItem(_ => GC.Collect());
            }
        }

        public override bool IsInvalid => handle == IntPtr.Zero;

        // The result cannot be freed while it is read, not even by a Dispose on another thread.
        public T Read<T>(ResultReader<T> read)
        {
            var isHeld = false;
            try
            {
                DangerousAddRef(ref isHeld);
                return read((mcp_result*)handle);
            }
            finally
            {
                if (isHeld)
                {
                    DangerousRelease();
                }
            }
        }

        protected override bool ReleaseHandle()
        {
            mcp_result_free((mcp_result*)handle);
            // A result from before the last collection is no longer counted.
            if (Interlocked.Add(ref bytesSinceCollection, -size) < 0)
            {
                Interlocked.Exchange(ref bytesSinceCollection, 0);
            }
            return true;
        }
    }
}
