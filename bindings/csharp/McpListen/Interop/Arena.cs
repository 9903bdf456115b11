#nullable enable
using System;
using System.Collections.Generic;
using System.Linq;
using System.Runtime.InteropServices;

namespace McpListen.Interop
{
    // Native memory for the arguments of one call. The library copies them before it returns.
    internal sealed unsafe class Arena : IDisposable
    {
        private readonly List<IntPtr> blocks = new();

        public byte* Text(string? text)
        {
            if (text?.Contains('\0') == true)
            {
                throw new ArgumentException("The text holds a NUL character, at which C would cut it short.");
            }
            return (byte*)Own(Marshal.StringToCoTaskMemUTF8(text));
        }

        public byte** Texts(IEnumerable<string?> texts) => (byte**)Copy(texts, text => (IntPtr)Text(text));

        public TNative* Copy<T, TNative>(IEnumerable<T> values, Func<T, TNative> convert) where TNative : unmanaged
        {
            var converted = values.Select(convert).ToArray();
            var block = (TNative*)Own(Marshal.AllocCoTaskMem(checked(converted.Length * sizeof(TNative))));
            converted.CopyTo(new Span<TNative>(block, converted.Length));
            return block;
        }

        public void Dispose() => blocks.ForEach(Marshal.FreeCoTaskMem);

        private IntPtr Own(IntPtr block)
        {
            blocks.Add(block);
            return block;
        }
    }
}
