"""The shared library, loaded with the declarations in its header, and the header's rules for every call."""

import enum
import json
import sys
from pathlib import Path

import cffi

# Some programs that use this have only tests/ on their path.
sys.path.append(str(Path(__file__).resolve().parents[2]))

from bindings.header import HEADER, preprocessed

ROOT = Path(__file__).resolve().parents[2]
INCLUDE_DIR = ROOT / "include"
LIBRARY = ROOT / "target/release/libmcp_listen.so"


ffi = cffi.FFI()
ffi.cdef(preprocessed(HEADER.read_text() + "enum { FOREVER = MCP_FOREVER };\n"))
lib = ffi.dlopen(str(LIBRARY))
NULL = ffi.NULL
FOREVER = lib.FOREVER


def _enum(name, c_name, prefix):
    members = ffi.typeof(f"enum {c_name}").relements
    return enum.IntEnum(name, {member.removeprefix(prefix): value for member, value in members.items()})


Status = _enum("Status", "mcp_status", "MCP_")
Kind = _enum("Kind", "mcp_event_kind", "MCP_EVENT_")
Callbacks = _enum("Callbacks", "mcp_callbacks", "MCP_CALLBACKS_")
Grant = _enum("Grant", "mcp_oauth_grant", "MCP_GRANT_")
LogLevel = _enum("LogLevel", "mcp_log_level", "MCP_LOG_")


def text_of(pointer):
    return ffi.string(pointer).decode() if pointer else None


def json_of(pointer):
    return json.loads(ffi.string(pointer)) if pointer else None


def c_text(value):
    """None is NULL, bytes pass as they are, and a dict or a list becomes JSON."""
    if value is None:
        return NULL
    if isinstance(value, dict | list):
        value = json.dumps(value)
    return ffi.new("char[]", value if isinstance(value, bytes) else str(value).encode())


class Arena:
    """Builds C arguments, and keeps what they point to alive for as long as it lives itself."""

    def __init__(self):
        self._kept = []

    def keep(self, value):
        self._kept.append(value)
        return value

    def text(self, value):
        return self.keep(c_text(value))

    def texts(self, values):
        return self.keep(ffi.new("const char *[]", [self.text(value) for value in values]))

    def pairs(self, c_type, mapping):
        pairs = [{"name": self.text(name), "value": self.text(value)} for name, value in mapping.items()]
        return self.keep(ffi.new(f"{c_type}[]", pairs))

    def options(self, c_type, fields):
        """An options struct with its size set, or NULL for no fields."""
        if not fields:
            return NULL
        types = dict(ffi.typeof(c_type).fields)
        values = {name: self.text(v) if types[name].type is ffi.typeof("char *") else v for name, v in fields.items()}
        return self.keep(ffi.new(f"{c_type} *", {"size": ffi.sizeof(c_type), **values}))


class McpError(Exception):
    """A copy of an mcp_error."""

    def __init__(self, error):
        self.status = Status(error.status)
        self.message = text_of(error.message)
        self.rpc_code = error.rpc_code
        self.http_status = error.http_status
        self.data = json_of(error.data_json)
        self.retryable = error.retryable
        self.retry_after_ms = error.retry_after_ms
        self.needs_sign_in = error.needs_sign_in
        self.challenge = text_of(error.challenge)
        assert self.message, "an error says what failed"
        super().__init__(f"{self.status.name}: {self.message}")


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
    error = McpError(err[0])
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
