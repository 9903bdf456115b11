"""A server that will not read, will not die or will not hurry hangs nothing."""

import os
import signal
import threading

import pytest

from support import library
from support.abi import FOREVER, Status
from support.library import Cancel, Client, fails
from support.scripted import encode
from support.steps import BOARD, READ, assert_live_and_empty, is_running, listening

LARGER_THAN_A_PIPE = {"text": "x" * 2_000_000}


@pytest.fixture
def bystander(scripted):
    """Checks, when called, that another client still hears of changes."""
    server = scripted("http")
    sub = server.client().listen(BOARD)
    return lambda: assert_live_and_empty(sub, server)


def assert_every_way_out_works(client, start_call, bystander):
    """`start_call(**options)` begins a call that is not going to be answered."""
    cancel = Cancel()
    cancelled, closed = start_call(timeout_ms=FOREVER, cancel=cancel), start_call(timeout_ms=FOREVER)
    with fails(Status.TIMEOUT):
        start_call(timeout_ms=2500).result()
    bystander()
    cancel.fire()
    with fails(Status.CANCELLED):
        cancelled.result()
    client.close()
    with fails(Status.CANCELLED):
        closed.result()
    library.shut_down()


def test_a_server_that_stops_reading_its_stdin_and_ignores_sigterm(stdio_server, bystander):
    client = Client.stdio(stdio_server.command_after("trap '' TERM"))
    listening(client, stdio_server, BOARD)
    (process,) = stdio_server.processes
    os.kill(process.pid, signal.SIGSTOP)
    assert_every_way_out_works(client, lambda **how: client.start.call_tool("t", LARGER_THAN_A_PIPE, **how), bystander)
    assert not is_running(process.pid)


def test_a_server_that_stops_reading_its_stdin_is_still_heard(stdio_server):
    client, resume = stdio_server.client(), threading.Event()
    sub, _ = listening(client, stdio_server, BOARD)
    stdio_server.once("tools/call", lambda _: resume.wait())
    client.start.call_tool("stops the reader")
    stdio_server.expect("tools/call")
    # More than the pipe and the relay's socket hold.
    blocked = [client.start.call_tool("t", LARGER_THAN_A_PIPE) for _ in range(20)]
    assert_live_and_empty(sub, stdio_server)
    resume.set()
    assert {call.result().text for call in blocked} == {"t"}


@pytest.fixture
def trickle():
    """`trickle(write, data)` writes a byte a second, until the test ends."""
    has_ended = threading.Event()

    def run(write, data):
        for byte in data:
            write(bytes([byte]))
            if has_ended.wait(1):
                return

    yield lambda *args: threading.Thread(target=run, args=args, daemon=True).start()
    has_ended.set()


def test_an_answer_that_comes_at_a_byte_a_second(server, client, trickle, bystander):
    client.server_info()
    server.on(READ, lambda request: trickle(request.write, request.frame(encode(request.result({"text": "x" * 500})))))
    assert_every_way_out_works(client, lambda **how: client.start.read(BOARD, **how), bystander)


def test_headers_that_come_at_a_byte_a_second(http_server, trickle, bystander):
    client = http_server.client()
    http_server.on(READ, lambda request: trickle(request.connection.write, b"HTTP/1.1 200 OK\r\nX: " + b"x" * 500))
    assert_every_way_out_works(client, lambda **how: client.start.read(BOARD, **how), bystander)


def test_a_failure_is_reported_without_waiting_for_a_body_that_comes_at_a_byte_a_second(http_server, trickle):
    def fail_slowly(request):
        request.connection.write(b"HTTP/1.1 503 Busy\r\nContent-Length: 500\r\n\r\n")
        trickle(request.connection.write, b"x" * 500)

    http_server.on(READ, fail_slowly)
    with fails(Status.UNREACHABLE, "503"):
        http_server.client().read(BOARD)
