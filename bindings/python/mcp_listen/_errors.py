"""Failures: the exception, and calling a function that may fail."""

import json
from ctypes import POINTER
from typing import Any

from ._native import Status, lib, mcp_error

ErrorPointer = POINTER(mcp_error)


class McpError(Exception):
    """Why a call failed or a subscription ended."""

    rpc_code: int = 0
    """The JSON-RPC error's code, or 0."""
    http_status: int = 0
    data: Any = None
    """The JSON-RPC error's data."""
    retryable: bool = False
    """The cause may pass by itself. A tool call that was lost or timed out may still have had its effect."""
    retry_after_ms: int = 0
    needs_sign_in: bool = False
    """`Client.sign_in` can mend this."""
    challenge: str | None = None
    """The WWW-Authenticate value of a refusal."""

    def __init__(self, status: Status, message: str) -> None:
        super().__init__(status, message)
        self.status = status
        self.message = message

    def __str__(self) -> str:
        return f"{lib.mcp_status_name(self.status).decode()}: {self.message}"


def copy_error(pointer: Any) -> McpError:
    native = pointer.contents
    error = McpError(Status(native.status), native.message.decode())
    error.rpc_code, error.http_status = native.rpc_code, native.http_status
    error.retryable, error.retry_after_ms = native.retryable, native.retry_after_ms
    error.needs_sign_in = native.needs_sign_in
    error.challenge = None if native.challenge is None else native.challenge.decode()
    try:
        error.data = json.loads(native.data_json or "null")
    except (RecursionError, ValueError):
        # Python's parser has limits of its own, on nesting and on digits, and they must not hide the error itself.
        error.data = native.data_json.decode()
    return error


def call(function: Any, *arguments: Any) -> bool:
    """Calls a function whose last parameter is `err`, and raises that. False if a poll found nothing."""
    error = ErrorPointer()
    status = function(*arguments, error)
    if error:
        try:
            raise copy_error(error)
        finally:
            lib.mcp_error_free(error)
    return not status


def call_for(function: Any, *arguments: Any) -> Any:
    """Calls a function whose last parameters are `out` and `err`, and returns what it put in `out`."""
    out = function.argtypes[-2]._type_()
    call(function, *arguments, out)
    return out
