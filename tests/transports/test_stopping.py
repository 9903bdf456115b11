"""A stdio server is stopped with all that it started, and mcp_shutdown leaves nothing behind."""

import contextlib
import os
import shlex
import signal
import time
from collections import Counter
from pathlib import Path

import pytest

from support.abi import Status, lib
from support.library import Client, fails
from support.steps import BOARD, assert_live_and_empty, catch_up, is_running
from support.waiting import PATIENCE_MS, wait_until


@pytest.fixture
def server(stdio_server):
    return stdio_server


def test_a_server_has_a_second_to_leave_after_its_stdin_closes(server, tmp_path):
    catch_up(Client.stdio(["sh", "-c", f"{shlex.join(server.command)} && : > left"], cwd=tmp_path))
    closed = time.monotonic()
    assert lib.mcp_shutdown(PATIENCE_MS) == Status.OK
    assert (tmp_path / "left").exists() or time.monotonic() - closed >= 1


def test_a_server_that_stays_gets_sigterm_and_then_sigkill(server, tmp_path):
    stubborn = f"trap ': > terminated' TERM; echo $$ > pid; {shlex.join(server.command)}; while :; do sleep 600; done"
    client = Client.stdio(["sh", "-c", stubborn], cwd=tmp_path)
    catch_up(client)
    closed = time.monotonic()
    client.close()
    wait_until((tmp_path / "terminated").exists)
    assert time.monotonic() - closed >= 1
    wait_until(lambda: not is_running(int((tmp_path / "pid").read_text())))
    assert time.monotonic() - closed >= 2


@pytest.mark.parametrize("helper", ["sleep 600", "(trap '' TERM; exec sleep 600)"], ids=["meek", "stubborn"])
def test_the_whole_tree_is_stopped(server, tmp_path, helper):
    client = Client.stdio(server.command_after(f"{helper} & echo $! > {tmp_path}/pid"))
    catch_up(client)
    client.close()
    wait_until(lambda: not is_running(int((tmp_path / "pid").read_text())), "the grandchild to be stopped")


def test_a_death_is_noticed_although_a_grandchild_holds_stdout_open(server, tmp_path):
    sub = Client.stdio(server.command_after(f"sleep 600 & echo $! > {tmp_path}/pid")).listen(BOARD)
    os.kill(server.processes[0].pid, signal.SIGKILL)
    with fails(Status.LOST):
        sub.next()
    wait_until(lambda: not is_running(int((tmp_path / "pid").read_text())), "the orphan to be stopped")


def test_a_server_that_closes_its_stdout_but_stays_is_lost_and_stopped(server, tmp_path):
    lingering = f"echo $$ > pid; {shlex.join(server.command)}; exec sleep 600 >&-"
    sub = Client.stdio(["sh", "-c", lingering], cwd=tmp_path).listen(BOARD)
    server.restart()
    with fails(Status.LOST):
        sub.next()
    wait_until(lambda: not is_running(int((tmp_path / "pid").read_text())))


def threads_and_descriptors():
    descriptors = []
    for link in Path("/proc/self/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            descriptors.append(os.readlink(link))
    return Counter(os.listdir("/proc/self/task") + descriptors)


def test_shutdown_leaves_no_thread_descriptor_or_child_and_opening_works_again(server, scripted):
    servers = [server, scripted("http")]
    before = threads_and_descriptors()
    for _ in range(2):
        for each in servers:
            client = each.client()
            assert_live_and_empty(client.listen(BOARD), each)
            client.watch(BOARD, fetch=True).on_event(lambda _: True)
        assert lib.mcp_shutdown(PATIENCE_MS) == Status.OK
        assert not Path(f"/proc/{server.processes[-1].pid}").exists()
        with fails(Status.CANCELLED):
            client.list_tools()
        # The scripted servers' threads and sockets are in this process too, and take a moment to go.
        wait_until(lambda: threads_and_descriptors() <= before)
