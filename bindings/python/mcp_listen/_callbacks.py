"""How the library calls Python.

There is one C function for each type of callback, and it is never freed. Its `user` is a key into `_registered`, which
holds the handlers by the names of their options. So no callback can reach memory that Python has let go of.
"""

from __future__ import annotations

import atexit
import contextlib
import itertools
import threading
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from . import _native as native
from ._arguments import Json, json_text, text
from ._errors import McpError, call, copy_error
from ._native import LogLevel, Status, lib
from ._values import copy_event, decoded, parsed

_EXIT_TIMEOUT_MS = 5000
new_key = itertools.count(1).__next__
_registered: dict[int, Mapping[str, Any]] = {}


class _ThreadState(threading.local):
    in_callback = False
    interrupt: BaseException | None = None


this_thread = _ThreadState()


def register(handlers: Mapping[str, Any], key: int | None = None) -> int:
    key = key or new_key()
    _registered[key] = handlers
    return key


def release(key: int) -> Mapping[str, Any]:
    return _registered.pop(key, {})


@contextlib.contextmanager
def registered_unless_failed(handlers: Mapping[str, Any]) -> Iterator[int]:
    """For a call that, if it succeeds, leads to a last callback which releases the key."""
    key = register(handlers)
    try:
        yield key
    except Exception:  # After a KeyboardInterrupt the call may have succeeded.
        release(key)
        raise


def on_main_thread() -> bool:
    return threading.get_ident() == threading.main_thread().ident


def report(error: BaseException) -> None:
    """Nobody can catch what a handler raises, so it goes where a thread's uncaught exception does."""
    threading.excepthook(threading.ExceptHookArgs((type(error), error, error.__traceback__, None)))


def raise_interrupt() -> None:
    """Raises a KeyboardInterrupt or SystemExit that had to wait until the library had returned."""
    interrupt, this_thread.interrupt = this_thread.interrupt, None
    if interrupt:
        raise interrupt


def _callback(c_type: Any) -> Callable[[Callable[..., Any]], Any]:
    def wrap(function: Callable[..., Any]) -> Any:
        def guarded(*arguments: Any) -> Any:
            was_in_callback = this_thread.in_callback
            try:
                this_thread.in_callback = True
                return function(*arguments)
            except BaseException as error:
                if isinstance(error, KeyboardInterrupt | SystemExit) and on_main_thread():
                    this_thread.interrupt = error
                else:
                    report(error)
                # For mcp_event_fn, this keeps the events coming.
                return True
            finally:
                this_thread.in_callback = was_in_callback

        pointer = c_type(guarded)
        # An editor may drop this module to reload a plugin while a client is still open. atexit keeps the pointer.
        atexit.register(id, pointer)
        return pointer

    return wrap


class Reply:
    """A question of the library's. Answer it once, inside the handler or later, from any thread."""

    def __init__(self, handle: native.mcp_reply) -> None:
        self._handle = native.mcp_reply(handle.id)

    def send(self, answer: Json | None) -> None:
        """The token without "Bearer ", or the result of a request for input."""
        call(lib.mcp_reply_send, self._handle, json_text(answer))

    def fail(self, reason: str | None = None) -> None:
        call(lib.mcp_reply_fail, self._handle, text(reason))

    @property
    def tag(self) -> int:
        """The `tag` of the call that the question belongs to, or 0."""
        return int(lib.mcp_reply_tag(self._handle))

    def on_end(self, handler: Callable[[bool], object]) -> None:
        """Calls `handler` once the question has ended, with whether it was withdrawn."""
        with registered_unless_failed({"on_end": handler}) as key:
            call(lib.mcp_reply_on_end, self._handle, _on_reply_end, key)


@contextlib.contextmanager
def _asking(handle: native.mcp_reply) -> Iterator[Reply]:
    """Without an answer from a handler that has raised, the request would wait until its timeout."""
    reply = Reply(handle)
    try:
        yield reply
    except BaseException:
        with contextlib.suppress(McpError):
            reply.fail("the host's handler raised an exception")
        raise


@_callback(native.mcp_log_fn)
def _on_log(key: int, level: int, line: bytes) -> None:
    _registered[key]["on_log"](LogLevel(level), line.decode())


@_callback(native.mcp_token_fn)
def _on_token(key: int, challenge: bytes | None, handle: native.mcp_reply) -> None:
    with _asking(handle) as reply:
        _registered[key]["on_token"](decoded(challenge), reply)


@_callback(native.mcp_input_fn)
def _on_input(key: int, method: bytes, params: bytes | None, handle: native.mcp_reply) -> None:
    with _asking(handle) as reply:
        _registered[key]["on_input"](method.decode(), parsed(params), reply)


@_callback(native.mcp_close_fn)
def _on_close(key: int) -> None:
    if handler := release(key).get("on_close"):
        handler()


@_callback(native.mcp_reply_end_fn)
def _on_reply_end(key: int, withdrawn: bool) -> None:
    release(key)["on_end"](withdrawn)


@_callback(native.mcp_progress_fn)
def _on_progress(key: int, progress: float, total: float, message: bytes | None) -> None:
    _registered[key]["on_progress"](progress, total, decoded(message))


@_callback(native.mcp_task_fn)
def _on_task(key: int, task_id: bytes, status: bytes, message: bytes | None) -> None:
    _registered[key]["on_task"](task_id.decode(), status.decode(), decoded(message))


@_callback(native.mcp_sign_in_fn)
def on_url(key: int, url: bytes, user_code: bytes | None) -> None:
    _registered[key]["on_url"](url.decode(), decoded(user_code))


def _on_outcome(key: int, status: int, value: Any, error: Any) -> None:
    release(key)["on_outcome"](value, copy_error(error) if status else None)


on_result = _callback(native.mcp_result_fn)(_on_outcome)
on_listen = _callback(native.mcp_listen_fn)(_on_outcome)


@_callback(native.mcp_done_fn)
def on_done(key: int, status: int, error: Any) -> None:
    _on_outcome(key, status, None, error)


@_callback(native.mcp_event_fn)
def on_event(key: int, status: int, event: Any, error: Any) -> bool:
    if not status:
        if _registered[key]["on_event"](copy_event(event)) is not False:
            return True
        release(key)
    elif on_end := release(key)["on_end"]:
        on_end(copy_error(error))
    elif status not in (Status.CLOSED, Status.CANCELLED):
        raise copy_error(error)
    return False


@_callback(native.mcp_wake_fn)
def on_wake(key: int) -> None:
    if handlers := _registered.get(key):
        handlers["on_wake"]()


BY_OPTION = {
    "on_log": _on_log,
    "on_token": _on_token,
    "on_input": _on_input,
    "on_close": _on_close,
    "on_progress": _on_progress,
    "on_task": _on_task,
}

# Python ends a thread that calls into it once it is finalizing, which the library's threads would not survive.
# Shutting down also stops the servers. It is registered last, so it runs before the pointers above are let go.
atexit.register(lib.mcp_shutdown, _EXIT_TIMEOUT_MS)
