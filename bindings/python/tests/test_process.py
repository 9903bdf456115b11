"""Signals, cancelling and exit."""

import asyncio
import os
import signal
import subprocess
import sys
import threading
from contextlib import closing, contextmanager

import pytest

import mcp_listen
from mcp_listen import FOREVER, Event, EventKind
from support import servers
from support.scripted import ScriptedServer
from support.servers import BOARD
from support.waiting import PATIENCE_MS, PATIENCE_S, in_background, wait_until


@contextmanager
def interrupted(after, then=lambda: None):
    """Expects the block to be ended by a Ctrl-C, which is sent once `after` has returned."""

    def interrupt():
        after()
        os.kill(os.getpid(), signal.SIGINT)
        then()

    # A shell starts a background job with SIGINT ignored.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            in_background(interrupt)
            yield
    finally:
        signal.signal(signal.SIGINT, previous)


def waiting_in(function_name):
    main = threading.main_thread().ident
    return lambda: wait_until(lambda: sys._current_frames()[main].f_code.co_name == function_name)


@pytest.fixture
def silent():
    """A server that answers no read."""
    with closing(ScriptedServer("stdio")) as server:
        server.hold("resources/read")
        yield server


def test_ctrl_c_ends_a_request_and_cancels_it_on_the_wire(silent):
    with interrupted(after=lambda: silent.expect("resources/read")):
        mcp_listen.Client.stdio(silent.command).read_resource(BOARD, timeout_ms=FOREVER)
    silent.seen("resources/read")[0].wait_cancelled()


def test_cancelling_a_task_cancels_its_request_on_the_wire(silent):
    async def main():
        read = asyncio.ensure_future(mcp_listen.Client.stdio(silent.command).start.read_resource(BOARD))
        request = await asyncio.to_thread(silent.expect, "resources/read")
        read.cancel()
        await asyncio.to_thread(request.wait_cancelled)

    asyncio.run(main())


def test_ctrl_c_ends_a_wait_for_events_and_loses_none(board):
    subscription = board.listen(BOARD)
    with interrupted(after=waiting_in("call"), then=lambda: board.call_tool("touch", {"uri": BOARD})):
        subscription.next()
    assert subscription.next(PATIENCE_MS) == Event(EventKind.RESOURCE_UPDATED, BOARD)


def test_ctrl_c_ends_a_poll(pumped):
    with interrupted(after=waiting_in("select")):
        pumped.poll(FOREVER)


def test_python_exits_cleanly_while_handlers_run_and_the_server_is_stopped(tmp_path):
    script = f"""
import sys, threading, mcp_listen
client = mcp_listen.Client.stdio(["sh", "-c", 'echo $$ >pid; exec "$0" "$@"', *sys.argv[1:]], on_log=lambda *_: None)
flowing = threading.Event()
client.watch("{BOARD}").on_event(lambda event: flowing.set() if event.uri and not event.resync else None)
while not flowing.wait(0.01):
    client.call_tool("touch", dict(uri="{BOARD}", count=1000, distinct=True))
"""
    env = os.environ | {"PYTHONPATH": os.path.dirname(mcp_listen.__path__[0])}
    command = [sys.executable, "-c", script, *servers.command("rust")]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=PATIENCE_S)
    assert (done.returncode, done.stderr) == (0, "")
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text()), 0)
