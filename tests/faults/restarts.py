"""Servers are stopped, killed and restarted at random under fetching watches, which have to end up current."""

import contextlib
import os
import random
import signal
import threading

import pytest

from real.conftest import deploy, real  # noqa: F401 (fixtures)
from support.abi import Kind, McpError
from support.deployments import OverHttp, against
from support.scripted import CURRENT
from support.servers import BOARD, TASKS, board_text
from support.steps import OLDER, READ, is_running, numbered
from support.waiting import wait_until

EAGER = {"fetch": True, "min_backoff_ms": 1, "max_backoff_ms": 8}


class Mirror:
    """A consumer that knows only what its watch has told it."""

    def __init__(self, watch):
        self._watch = watch
        self._texts = {}
        self._is_synced = False

    def state(self):
        """The text of each resource, or None while the watch says that it may be out of date."""
        while event := self._watch.poll():
            if event.uri:
                self._texts[event.uri] = event.result and event.result.text
            else:
                self._is_synced = event.kind == Kind.SYNCED
        return self._texts if self._is_synced else None


def mirrors_of(client, *uris):
    return [Mirror(client.watch(*uris, skip_unchanged=skip, **EAGER)) for skip in (False, True)]


def assert_all_reach(mirrors, state, after):
    for mirror in mirrors:
        wait_until(lambda: mirror.state() == state, f"{state} after {after}")  # noqa: B023 (used at once)


def succeeds(call, *args):
    with contextlib.suppress(McpError):
        return call(*args)


class Sprint:
    """A real server's board, and the tasks that are done on it. Each fault returns when it has struck."""

    def __init__(self, server):
        self.client = server.client()
        self.done = set()
        self._server = server

    def complete(self, task):
        # The first try may find a connection or a process that has just died.
        wait_until(lambda: succeeds(self.client.call_tool, "complete_task", {"board": "sprint", "task": task}), task)
        self.done.add(task)

    def freeze_during_a_change(self):
        pid = self._running()
        os.kill(pid, signal.SIGSTOP)
        call = self.client.start.call_tool("complete_task", {"board": "sprint", "task": "ship"})
        os.kill(pid, signal.SIGCONT)
        call.result()
        self.done.add("ship")

    def end_subscriptions(self):
        self._running()
        self.client.call_tool("end_subscriptions")

    def terminate(self):
        self._end_by(signal.SIGTERM)

    def kill(self):
        self._end_by(signal.SIGKILL)

    def _end_by(self, number):
        pid = self._running()
        os.kill(pid, number)
        wait_until(lambda: not is_running(pid), "the server to die")
        if isinstance(self._server, OverHttp):
            self._server.restart()
        self.done.clear()

    def _running(self):
        wait_until(lambda: succeeds(self.client.read, BOARD), "the server to answer")
        return self._server.pid


@against("rust http", "rust stdio")
def test_a_watch_ends_up_with_a_real_servers_board_through_500_faults(real):  # noqa: F811
    chance, sprint = random.Random(0), Sprint(real)
    mirrors = mirrors_of(sprint.client, BOARD)
    faults = [sprint.kill, sprint.terminate, sprint.freeze_during_a_change, sprint.end_subscriptions]
    for number in range(500):
        fault = chance.choice(faults)
        fault()
        for task in chance.sample(TASKS, chance.randrange(3)):
            sprint.complete(task)
        # Otherwise the next fault strikes while the watches are still recovering.
        if chance.random() < 0.7:
            assert_all_reach(mirrors, {BOARD: board_text(*sprint.done)}, f"fault {number}, {fault.__name__}")


class Mischief:
    """Has a scripted server change a resource, or restart, while it is in the middle of a request."""

    def __init__(self, server, chance):
        self.deeds = []
        self.lock = threading.Lock()
        self._server = server
        self._chance = chance
        server.on("*", self._serve)

    def change(self):
        self._server.change(self._chance.choice(list(self._server.resources)), str(self._chance.random()))

    def _serve(self, request):
        # A read takes its contents first, so that a change leaves the answer stale.
        text = self._server.resources[request.params["uri"]] if request.method == READ else None
        with self.lock:
            if self.deeds and self._chance.random() < 0.5:
                self.deeds.pop()()
        if text is None:
            self._server.serve(request)
        else:
            request.answer({"contents": [{"text": text}]})


@pytest.mark.parametrize("revision", [CURRENT, OLDER])
def test_a_watch_ends_up_current_when_changes_and_restarts_strike_in_the_middle_of_requests(scripted, revision):
    server, chance = scripted("http", revision), random.Random(0)
    server.resources = dict.fromkeys(numbered(3), "new")
    mischief = Mischief(server, chance)
    mirrors = mirrors_of(server.client(), *server.resources)
    for number in range(200):
        with mischief.lock:
            mischief.deeds = chance.choices([mischief.change, server.restart], weights=[3, 1], k=4)
            mischief.change()
        assert_all_reach(mirrors, server.resources, f"round {number}")
