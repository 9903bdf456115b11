"""The host and its servers stand in two network namespaces, and the packets between them stop: no FIN ever comes."""

import contextlib
import ctypes
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from support.abi import FOREVER, Status
from support.gateways import installed
from support.library import fails
from support.scripted import CURRENT
from support.steps import BOARD, OLDER, synced_watch
from support.values import OFFLINE, resynced

CLONE_NEWNET = 0x40000000
HOST_ADDRESS, SERVER_ADDRESS = "192.0.2.1", "192.0.2.2"
# The library needs 50 s. The rest is for a busy machine.
NOTICED_WITHIN_S = 75

libc = ctypes.CDLL(None, use_errno=True)


def ip(*commands):
    subprocess.run(["ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)


class Namespace:
    """The one that this thread is in. Threads and processes stay in the namespace that they were started from."""

    def __init__(self):
        self._file = Path("/proc/thread-self/ns/net").open()  # noqa: SIM115 (it keeps the namespace alive)
        self.path = f"/proc/{os.getpid()}/fd/{self._file.fileno()}"

    @classmethod
    def new(cls):
        with cls().entered():
            installed("the right to make network namespaces", libc.unshare(CLONE_NEWNET) == 0)
            return cls()

    @contextlib.contextmanager
    def entered(self):
        home = Namespace()
        self._join()
        try:
            yield
        finally:
            home._join()

    def _join(self):
        assert libc.setns(self._file.fileno(), CLONE_NEWNET) == 0, os.strerror(ctypes.get_errno())


class Cable:
    """Leads from the host's namespace, which has no loopback of its own, to 127.0.0.1 in the servers'."""

    def __init__(self):
        self.host_side, self.server_side = Namespace.new(), Namespace.new()
        with self.host_side.entered():
            ip(f"link add cable type veth peer name cable netns {self.server_side.path}")
            self._plug(HOST_ADDRESS)
            ip(f"route add 127.0.0.1 via {SERVER_ADDRESS}")
        with self.server_side.entered():
            self._plug(SERVER_ADDRESS)
            ip("link set lo up")

    @staticmethod
    def _plug(address):
        Path("/proc/sys/net/ipv4/conf/cable/route_localnet").write_text("1")
        ip(f"address add {address}/24 dev cable", "link set cable up")

    @contextlib.contextmanager
    def pulled(self):
        with self.server_side.entered():
            ip(f"route add blackhole {HOST_ADDRESS}")
        yield
        with self.server_side.entered():
            ip(f"route delete blackhole {HOST_ADDRESS}")


@pytest.fixture
def cable():
    installed("ip", shutil.which("ip"))
    cable = Cable()
    with cable.host_side.entered():
        yield cable


def test_all_that_is_open_is_lost_within_about_a_minute_and_watches_catch_up_afterwards(cable, scripted):
    with cable.server_side.entered():
        servers = current, _older = [scripted("http", revision) for revision in (CURRENT, OLDER)]
    for server in servers:
        server.resources[BOARD] = "before"
    watches = [synced_watch(server.client(), BOARD, fetch=True) for server in servers]
    sub = current.client().listen(BOARD)
    current.hold("tools/call")
    call = current.client().start.call_tool("slow", timeout_ms=FOREVER)
    current.expect("tools/call")
    pooled = current.client()
    pooled.list_tools()

    with cable.pulled():
        deadline = time.monotonic() + NOTICED_WITHIN_S
        for server in servers:
            server.change(BOARD, "unseen")
        # Keep-alive does not probe a connection with data in flight, so this one needs a timeout of its own.
        unacknowledged = pooled.start.call_tool("too late", timeout_ms=FOREVER)
        with fails(Status.LOST):
            sub.poll(NOTICED_WITHIN_S * 1000)
        for pending in (call, unacknowledged):
            with fails(Status.LOST):
                pending.result()
        assert [watch.next() for watch in watches] == [OFFLINE, OFFLINE]
        assert time.monotonic() < deadline

    for watch in watches:
        *_, event = watch.until_synced()
        assert (event, event.result.text) == (resynced(BOARD), "unseen")
