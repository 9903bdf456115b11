"""What this process, which is the library's host, takes of the machine."""

import contextlib
import ctypes
import gc
import math
import re
import resource
import time
from pathlib import Path

MIB = 1 << 20
# Mapped but hardly touched, so they count against the kernel's cap and not as resident memory.
STACKS_MIB = 512


class _MallocInfo(ctypes.Structure):
    """glibc's struct mallinfo2."""

    _names = ("arena", "ordblks", "smblks", "hblks", "hblkhd", "usmblks", "fsmblks", "uordblks", "fordblks", "keepcost")
    _fields_ = tuple((name, ctypes.c_size_t) for name in _names)


_libc = ctypes.CDLL(None)
_libc.mallinfo2.restype = _MallocInfo


def heap_bytes():
    """What malloc has handed out and not got back."""
    gc.collect()
    heap = _libc.mallinfo2()
    return heap.uordblks + heap.hblkhd


def memory_bytes(field):
    """A field of /proc/self/status, such as VmRSS."""
    return int(re.search(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())[1]) * 1024


@contextlib.contextmanager
def soft_limit(kind, value):
    before = resource.getrlimit(kind)
    resource.setrlimit(kind, (value, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(kind, before)


@contextlib.contextmanager
def capped(mib, cpu_s=10):
    """Fails if resident memory ever grows by more than `mib`. A runaway, in memory or in CPU time, is killed."""
    gc.collect()
    _libc.malloc_trim(0)
    # Resets the high-water mark: see proc(5).
    Path("/proc/self/clear_refs").write_text("5")
    before = memory_bytes("VmRSS")
    with (
        soft_limit(resource.RLIMIT_DATA, memory_bytes("VmData") + (2 * mib + STACKS_MIB) * MIB),
        soft_limit(resource.RLIMIT_CPU, math.ceil(time.process_time() + cpu_s)),
        soft_limit(resource.RLIMIT_CORE, 0),
    ):
        yield
    growth_mib = (memory_bytes("VmHWM") - before) // MIB
    assert growth_mib <= mib
