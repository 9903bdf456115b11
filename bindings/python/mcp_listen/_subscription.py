"""Subscriptions and watches, and the ways to take their events."""

from __future__ import annotations

import contextlib
import ctypes
from collections.abc import AsyncIterator, Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from . import _callbacks as callbacks
from ._arguments import integer, make_filter
from ._calls import slices, takes_signals
from ._errors import McpError, call, call_for
from ._native import FOREVER, Status, lib, mcp_event, mcp_sub, mcp_wake_fn
from ._values import Event, Filter, copy_event, take_filter

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

    from ._options import Lists

_EventPointer = ctypes.POINTER(mcp_event)
_QUIET_ENDINGS = (Status.CLOSED, Status.CANCELLED)
# In a burst, `async for` lets other tasks run after this many events.
_EVENTS_PER_TURN = 64


class Subscription:
    """A stream of events. `for` and `async for` stop when either side closes it, and raise any other ending.

    It stays open until it or its client is closed, whether or not you keep a reference.
    """

    def __init__(self, handle: mcp_sub, wake_keys: set[int]) -> None:
        self._handle = mcp_sub(handle.id)
        self._wake_key = callbacks.new_key()
        # The client's, so that closing it releases every wake function.
        self._wake_keys = wake_keys
        self._interrupted: list[Any] = []
        self._async_waiters: set[Callable[[], object]] = set()

    def _take(self, timeout_ms: int) -> Event | None:
        if self._interrupted:
            event = self._interrupted.pop()
        else:
            event = _EventPointer()
            try:
                if not call(lib.mcp_sub_next, self._handle, timeout_ms, event):
                    return None
            except BaseException:
                # Ctrl-C is raised as the call returns, perhaps with an event, which the next call must give.
                if event:
                    self._interrupted.append(event)
                raise
        try:
            return copy_event(event)
        finally:
            lib.mcp_event_free(event)

    def next(self, timeout_ms: int = FOREVER) -> Event | None:
        """The next event, or None if none comes in time. Raises the ending, after the events that came before it."""
        integer(ctypes.c_int32, timeout_ms, "timeout_ms")
        for slice_ms in slices(timeout_ms) if takes_signals() else [timeout_ms]:
            if event := self._take(slice_ms):
                return event
        return None

    def __iter__(self) -> Iterator[Event]:
        try:
            while event := self._take(0) or self.next():
                yield event
        except McpError as ending:
            if ending.status not in _QUIET_ENDINGS:
                raise

    async def __aiter__(self) -> AsyncIterator[Event]:
        """Waiting takes no event, so cancelling the task loses none. It replaces a function of `on_wake`."""
        import asyncio  # It takes longer to import than all of this package.

        loop, woken = asyncio.get_running_loop(), asyncio.Event()

        def wake() -> None:
            with contextlib.suppress(RuntimeError):  # The loop has been closed.
                loop.call_soon_threadsafe(woken.set)

        try:
            self.on_wake(self._wake_async_waiters)
            while True:
                woken.clear()
                self._async_waiters.add(wake)
                for _ in range(_EVENTS_PER_TURN):
                    if not (event := self._take(0)):
                        await woken.wait()
                        break
                    yield event
                else:
                    await asyncio.sleep(0)
        except McpError as ending:
            if ending.status not in _QUIET_ENDINGS:
                raise
        finally:
            self._async_waiters.discard(wake)

    def _wake_async_waiters(self) -> None:
        for wake in self._async_waiters.copy():
            self._async_waiters.discard(wake)
            wake()

    def on_event(self, handler: Callable[[Event], object], on_end: Callable[[McpError], object] | None = None) -> None:
        """Calls `handler` with each event until it returns False, and `on_end` with the ending.

        They run where the client's `callbacks` says. What `handler` raises goes to `threading.excepthook`, and events
        go on. So does an ending other than a close, if there is no `on_end`.
        """
        with callbacks.registered_unless_failed({"on_event": handler, "on_end": on_end}) as key:
            call(lib.mcp_sub_next_cb, self._handle, callbacks.on_event, key)

    def on_wake(self, handler: Callable[[], object] | None) -> None:
        """For another scheduler: says that `next(0)` may have something new. It runs anywhere, and must not wait."""
        if handler:
            # The key stays the same, so that threads which race here cannot leave the library with a released one.
            self._wake_keys.add(callbacks.register({"on_wake": handler}, self._wake_key))
        call(lib.mcp_sub_set_wake, self._handle, callbacks.on_wake if handler else mcp_wake_fn(), self._wake_key)

    def honored(self) -> Filter:
        """The part of the filter that the server agreed to send. For a watch: what is pushed right now."""
        return take_filter(call_for(lib.mcp_sub_honored, self._handle))

    @property
    def subscription_id(self) -> int:
        """The listen request's JSON-RPC id. 0 for a watch."""
        return int(lib.mcp_sub_subscription_id(self._handle))

    def close(self) -> None:
        """Unsubscribes. Outside a callback, it returns once the handlers have had their last call."""
        lib.mcp_sub_close(self._handle)
        callbacks.release(self._wake_key)
        self._wake_keys.discard(self._wake_key)
        while self._interrupted:
            lib.mcp_event_free(self._interrupted.pop())
        callbacks.raise_interrupt()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Counts(NamedTuple):
    """For a loading bar."""

    items: int
    pending: int
    """Those whose resync event is still to be taken."""
    failing: int
    """Those whose last read failed."""


class Watch(Subscription):
    """A subscription that reconnects, resyncs, and polls what the server does not push."""

    def add(self, *uris: str, **lists: Unpack[Lists]) -> None:
        call(lib.mcp_watch_add, self._handle, make_filter(uris, **lists))

    def remove(self, *uris: str, **lists: Unpack[Lists]) -> None:
        call(lib.mcp_watch_remove, self._handle, make_filter(uris, **lists))

    def polled(self) -> Filter:
        """The items that are polled right now."""
        return take_filter(call_for(lib.mcp_watch_polled, self._handle))

    def counts(self) -> Counts:
        counts = [ctypes.c_size_t() for _ in Counts._fields]
        call(lib.mcp_watch_counts, self._handle, *counts)
        return Counts(*(count.value for count in counts))
