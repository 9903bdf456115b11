"""Threads that make blocking calls for the main thread. Starting one costs more than a request, so they are reused."""

import _thread
import contextlib
import os
from collections.abc import Callable
from queue import Empty, SimpleQueue
from typing import TypeAlias

_Job: TypeAlias = tuple[Callable[[], object], Callable[[], object]]
_IDLE_S = 2
_idle: list[SimpleQueue[_Job]] = []

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


def run(work: Callable[[], object], then: Callable[[], object]) -> None:
    """Calls both on another thread, which is free for more work by the time it calls `then`. Neither may raise."""
    try:
        jobs = _idle.pop()
    except IndexError:
        jobs = SimpleQueue()
        _thread.start_new_thread(_serve, (jobs,))
    jobs.put((work, then))


def _serve(jobs: SimpleQueue[_Job]) -> None:
    while True:
        try:
            work, then = jobs.get(timeout=_IDLE_S)
        except Empty:
            # If it is not in the list, `run` has just taken it.
            with contextlib.suppress(ValueError):
                return _idle.remove(jobs)
        else:
            work()
            _idle.append(jobs)
            then()
            del work, then
