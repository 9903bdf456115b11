"""Making a call: waiting for it in a way that Ctrl-C can end, or starting its twin."""

from __future__ import annotations

import contextlib
import functools
import queue
import threading
import time
from collections.abc import Callable, Generator, Iterator, Mapping
from concurrent.futures import Future, InvalidStateError
from typing import Any, TypeVar

from . import _workers
from ._arguments import make_options
from ._callbacks import BY_OPTION, on_main_thread, register, registered_unless_failed, release, report, this_thread
from ._errors import McpError
from ._native import FOREVER, lib, mcp_call_options

T = TypeVar("T")
Options = Mapping[str, Any]
# Python runs a signal's handler only between calls into C, so the main thread waits for this long at a time.
SLICE_MS = 100


class Cancel:
    """Cancels the calls that have it as their `cancel`, now or later."""

    def __init__(self) -> None:
        self._handle = lib.mcp_cancel_new()

    def fire(self) -> None:
        lib.mcp_cancel_fire(self._handle)

    def __del__(self, free: Any = lib.mcp_cancel_free) -> None:
        free(self._handle)


class Pending(Future[T]):
    """A call that has been started. It can be awaited, and `cancel` cancels it on the wire."""

    def __await__(self) -> Generator[Any, None, T]:
        import asyncio  # It takes longer to import than all of this package.

        return asyncio.wrap_future(self).__await__()


def takes_signals() -> bool:
    """Inside a callback, a wait stays on its thread, by which the library knows to cancel it on a close."""
    return on_main_thread() and not this_thread.in_callback


def slices(timeout_ms: int) -> Iterator[int]:
    """Divides a timeout into short ones."""
    if timeout_ms != FOREVER and timeout_ms <= SLICE_MS:
        yield timeout_ms
        return
    deadline = float("inf") if timeout_ms == FOREVER else time.monotonic() + timeout_ms / 1000
    while (left_ms := (deadline - time.monotonic()) * 1000) > 0:
        yield int(min(left_ms + 1, SLICE_MS))


def _native_options(options: Options, key: int) -> Any:
    fields = {name: BY_OPTION.get(name, value) for name, value in options.items() if value is not None}
    fields.pop("on_url", None)
    if cancel := options.get("cancel"):
        fields["cancel"] = cancel._handle
    return make_options(mcp_call_options, {**fields, "progress_user": key, "task_user": key})


def wait(blocking_call: Callable[[Any, int], T], options: Options) -> T:
    """Makes the call on this thread. It gets the native options, and the key of their handlers."""
    key = register(options)
    try:
        return blocking_call(_native_options(options, key), key)
    finally:
        release(key)


def wait_interruptibly(blocking_call: Callable[[Any, int], T], options: Options) -> T:
    """Makes the call on another thread, so that this one can take signals. Handlers still run on this one.

    The twin would need no thread, but on a pumped client it would never end, since nobody polls meanwhile.
    """
    outcome: Future[T] = Future()
    handlers: queue.SimpleQueue[Callable[[], object] | None] = queue.SimpleQueue()
    handled, abandoned, cancel = threading.Lock(), False, Cancel()

    def relay(handler: Callable[..., object], *arguments: Any) -> None:
        # One at a time, so that the library's bound on waiting reports holds.
        while not abandoned:
            if handled.acquire(timeout=SLICE_MS / 1000):
                return handlers.put(functools.partial(handler, *arguments))

    def work() -> None:
        relays = {name: functools.partial(relay, value) for name, value in options.items() if callable(value)}
        try:
            outcome.set_result(wait(blocking_call, {**options, **relays, "cancel": options.get("cancel") or cancel}))
        except BaseException as error:
            outcome.set_exception(error)

    try:
        _workers.run(work, then=lambda: handlers.put(None))
        while handler := _take(handlers):
            try:
                handler()
            except Exception as error:
                report(error)
            handled.release()
    except BaseException:
        abandoned = True
        cancel.fire()
        raise
    return outcome.result()


def _take(source: queue.SimpleQueue[T]) -> T:
    # On Windows, Ctrl-C does not end a wait for a lock.
    while True:
        with contextlib.suppress(queue.Empty):
            return source.get(timeout=SLICE_MS / 1000)


def start(twin: Callable[[Any, int], object], options: Options, convert: Callable[[Any], T]) -> Pending[T]:
    """Calls a twin as `wait` does a blocking call. `convert` makes the outcome from what its callback borrows."""
    pending: Pending[T] = Pending()
    cancel = Cancel()

    def settle(borrowed: Any, error: McpError | None) -> None:
        value = None if error else convert(borrowed)
        try:
            if error:
                pending.set_exception(error)
            else:
                pending.set_result(value)  # type: ignore[arg-type]
        except InvalidStateError:
            # It was cancelled just too late, and nobody will see the subscription that it opened.
            if close := getattr(value, "close", None):
                close()

    def cancel_on_the_wire(done: Future[T]) -> None:
        if done.cancelled():
            cancel.fire()

    pending.add_done_callback(cancel_on_the_wire)
    options = {**options, "cancel": options.get("cancel") or cancel}
    with registered_unless_failed({**options, "on_outcome": settle}) as key:
        twin(_native_options(options, key), key)
    return pending
