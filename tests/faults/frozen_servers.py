"""A server that neither answers nor closes its pipe is found out within two minutes."""

import os
import shlex
import signal
import time

from support.abi import Status
from support.board import until_board
from support.deployments import OverStdio
from support.library import Client, fails
from support.servers import BOARD
from support.values import OFFLINE

TWO_MINUTES_MS = 120_000


def test_a_frozen_server_and_a_dead_one_behind_tee_are_replaced_unless_a_call_waits(tmp_path, tmp_path_factory):
    """All at once, since each takes nearly two minutes."""
    frozen, dead, busy = (OverStdio("rust", tmp_path_factory.mktemp(name)) for name in ("frozen", "dead", "busy"))
    behind_tee = Client.stdio(["sh", "-c", f"tee {tmp_path / 'log'} | {shlex.join(dead.arguments)}"])
    clients = frozen.client(), behind_tee, busy.client()
    watches = [client.watch(BOARD, fetch=True, no_polling=True) for client in clients]
    for watch in watches:
        watch.until_synced()
    listen, pids = clients[0].listen(BOARD), [server.pid for server in (frozen, dead, busy)]

    for pid, sent in zip(pids, (signal.SIGSTOP, signal.SIGKILL, signal.SIGSTOP), strict=True):
        os.kill(pid, sent)
    call = clients[2].start.read(BOARD, bypass_cache=True, timeout_ms=2 * TWO_MINUTES_MS)
    started = time.monotonic()
    for watch in watches[:2]:
        assert watch.poll(TWO_MINUTES_MS) == OFFLINE
        until_board(watch)
    assert time.monotonic() - started < 120
    with fails(Status.LOST):
        listen.next()
    assert frozen.pid != pids[0]

    assert watches[2].poll(2000) is None
    os.kill(pids[2], signal.SIGCONT)
    assert call.result().text
    assert busy.pid == pids[2]
