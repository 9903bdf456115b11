"""A thousand watches under churn and restarts. SOAK_MINUTES says for how long."""

import os
import random
import resource
import statistics
import time
from collections import namedtuple

import pytest

from support.abi import McpError, Status
from support.board import complete
from support.deployments import OverHttp, OverStdio
from support.footprint import heap_bytes, memory_bytes
from support.servers import BOARD, TASKS
from support.waiting import wait_until

SITES = 20
WATCHES_PER_SITE = 50
REPLACED_PER_ROUND = 5
# Spare callback threads end after 2 s, so a longer rest shows what stays.
REST_S = 4

Footprint = namedtuple("Footprint", "heap_kib resident_kib threads descriptors")


def footprint():
    threads, descriptors = (len(os.listdir(f"/proc/self/{folder}")) for folder in ("task", "fd"))
    return Footprint(heap_bytes() // 1024, memory_bytes("VmRSS") // 1024, threads, descriptors)


class BoardWatcher:
    """Keeps one watch at a time, and the board as that watch last showed it."""

    def __init__(self, by_callback):
        self._by_callback = by_callback

    def follow(self, client):
        self._board = None
        self.watch = client.watch(BOARD, tools=True, fetch=True, min_backoff_ms=20, max_backoff_ms=500)
        if self._by_callback:
            self.watch.on_event(self._deliver)

    def board(self):
        while not self._by_callback and (event := self.watch.poll()):
            self._note(event)
        return self._board

    def _deliver(self, given):
        if isinstance(given, McpError):
            assert given.status == Status.CANCELLED
        else:
            self._note(given)

    def _note(self, event):
        if event.uri == BOARD and event.result:
            self._board = event.result.text


class Site:
    """A server, its client and its watches."""

    def __init__(self, server):
        self.server = server
        self.watchers = [BoardWatcher(by_callback=number % 2) for number in range(WATCHES_PER_SITE)]
        self._open()

    def _open(self):
        self.client = self.server.client()
        for watcher in self.watchers:
            watcher.follow(self.client)

    def replace_client(self):
        self.client.close()
        self._open()

    def churn(self, chance):
        new_uri = f"board://{chance.getrandbits(64)}"
        for watcher in chance.sample(self.watchers, REPLACED_PER_ROUND):
            watcher.watch.close()
            watcher.follow(self.client)
        widened = chance.choice(self.watchers).watch
        widened.add(new_uri)
        wait_until(lambda: new_uri in widened.honored().uris, "the addition")
        self.client.call_tool("touch", {"uri": new_uri, "count": 20, "distinct": True})
        widened.remove(new_uri)
        complete(self.client, chance.choice(TASKS))

    def is_current(self):
        if not all(watcher.watch.honored().uris for watcher in self.watchers):
            return False
        board = self.client.read(BOARD).text
        return all(watcher.board() == board for watcher in self.watchers)


def upheave(sites, chance):
    for site in sites:
        site.churn(chance)
    *crashing, reopened = chance.sample(sites, 3)
    for site in crashing:
        site.server.crash()
    reopened.replace_client()


def settle(sites):
    time.sleep(REST_S)
    for site in sites:
        wait_until(site.is_current, "every watch to show its server's board")


def typical(samples):
    return Footprint(*map(statistics.median_low, zip(*samples, strict=True)))


@pytest.fixture
def sites(tmp_path_factory):
    _, most_descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_descriptors, most_descriptors))
    over_http = [OverHttp("rust") for _ in range(SITES // 2)]
    over_stdio = [OverStdio("rust", tmp_path_factory.mktemp("site")) for _ in range(SITES // 2)]
    yield [Site(server) for server in over_http + over_stdio]
    for server in over_http:
        server.kill()


@pytest.mark.timeout(0)
def test_memory_threads_and_descriptors_stay_flat(sites):
    chance = random.Random(0)
    end = time.monotonic() + 60 * float(os.environ["SOAK_MINUTES"])
    samples = []
    settle(sites)
    while time.monotonic() < end:
        upheave(sites, chance)
        settle(sites)
        samples.append(footprint())
        print(f"round {len(samples)}: {samples[-1]}", flush=True)

    # In the first quarter, buffers and connection pools are still filling.
    quarter = len(samples) // 4
    early, late = typical(samples[quarter : 2 * quarter]), typical(samples[-quarter:])
    print(f"second quarter: {early}\nlast quarter:   {late}")
    assert late.heap_kib <= early.heap_kib * 1.05
    assert late.resident_kib <= early.resident_kib * 1.1
    assert late.threads <= early.threads
    assert late.descriptors <= early.descriptors * 1.05
