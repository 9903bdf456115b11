"""The C functions themselves, for what the binding keeps a program from doing: bad input, and freeing by hand.

Each call checks the header's rules for `out` and `err`.
"""

import ctypes

import cffi
from bindings.header import HEADER, preprocessed

from mcp_listen import FOREVER, Callbacks, LogLevel, McpError, Status
from mcp_listen import EventKind as Kind
from mcp_listen import OAuthGrant as Grant
from mcp_listen._errors import ErrorPointer, copy_error
from support import LIBRARY, ROOT

__all__ = ["FOREVER", "LIBRARY", "ROOT", "Callbacks", "Grant", "Kind", "LogLevel", "McpError", "Status"]

INCLUDE_DIR = ROOT / "include"


ffi = cffi.FFI()
ffi.cdef(preprocessed(HEADER.read_text()))
lib = ffi.dlopen(str(LIBRARY))
NULL = ffi.NULL


def text_of(pointer):
    return ffi.string(pointer).decode() if pointer else None


def c_text(value):
    return ffi.new("char[]", value.encode())


def _unset(c_type):
    """An output parameter full of rubbish, to show that the library writes to it."""
    slot = ffi.new(c_type)
    ffi.buffer(slot)[:] = b"\xa5" * len(ffi.buffer(slot))
    return slot


def call(function, *args, may_find_nothing=False):
    """Calls a function whose last parameter is `err`. Raises its error; returns False if it found nothing."""
    err = _unset("mcp_error **")
    status = function(*args, err)
    if status == Status.OK or (may_find_nothing and status == Status.TIMEOUT):
        assert err[0] == NULL, "err is set to NULL when nothing failed"
        return status == Status.OK
    assert err[0] not in (NULL, _unset("mcp_error **")[0]), f"{Status(status).name} comes with an error"
    error = copy_error(ctypes.cast(int(ffi.cast("uintptr_t", err[0])), ErrorPointer))
    lib.mcp_error_free(err[0])
    assert error.status == status
    raise error


def call_for(function, *args, may_find_nothing=False):
    """Calls a function that ends in `out, err`, and returns what it put in `out`."""
    out = _unset(ffi.typeof(function).args[-2])
    found = False
    try:
        found = call(function, *args, out, may_find_nothing=may_find_nothing)
    finally:
        assert any(bytes(ffi.buffer(out))) == found, "out is NULL or the zero handle exactly when there is no value"
    return out[0] if found else None
