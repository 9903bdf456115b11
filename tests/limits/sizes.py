"""Each limit holds at its stated value, and what passes it is refused before it has cost much."""

import os
import signal

import pytest

from support.abi import FOREVER, NULL, Status, call_for, ffi, lib
from support.footprint import MIB, capped
from support.library import Cancel, Client, fails
from support.steps import AN_HOUR_MS, BOARD, READ, numbered


def test_by_default_a_message_is_refused_at_256_mib():
    with capped(mib=280), fails(Status.LIMIT, "max_message_bytes", str(256 * MIB)):
        Client.stdio(["cat", "/dev/zero"]).read(BOARD)


def pour(request, head, piece):
    """Writes 256 pieces after `head`, which is far more than the library should take."""
    request.connection.write(head)
    for _ in range(256):
        request.connection.write(piece)


ENDLESS_ANSWERS = {
    "a body": (b"200 OK\r\nContent-Type: application/json\r\n\r\n", b" ", Status.LIMIT),
    "an event": (b"200 OK\r\nContent-Type: text/event-stream\r\n\r\n", b"data:  \n", Status.LIMIT),
    "a comment": (b"200 OK\r\nContent-Type: text/event-stream\r\n\r\n", b":", Status.LIMIT),
    "a failure's page": (b"503 Busy\r\nContent-Type: text/html\r\n\r\n", b" ", Status.UNREACHABLE),
    "a header": (b"200 OK\r\nX: ", b"x", Status.PROTOCOL),
    "the headers": (b"200 OK\r\n", b"X: xyz\r\n", Status.PROTOCOL),
}


@pytest.mark.parametrize(("head", "unit", "status"), ENDLESS_ANSWERS.values(), ids=ENDLESS_ANSWERS)
def test_no_part_of_an_http_answer_may_go_on_for_ever(http_server, head, unit, status):
    piece = unit * (MIB // len(unit))
    http_server.on(READ, lambda request: pour(request, b"HTTP/1.1 " + head, piece))
    with capped(mib=16), fails(status):
        http_server.client(max_message_bytes=4 * MIB).read(BOARD)


def test_a_filter_holds_a_million_uris_and_no_more(http_server):
    http_server.stop()
    client, width = http_server.client(), 16
    texts = ffi.new("char[]", b"".join(uri.encode().ljust(width, b"\0") for uri in numbered(1_000_001)))
    uris = ffi.new("char *[]", [texts + start for start in range(0, len(texts) - 1, width)])

    def listen(count):
        call_for(lib.mcp_listen, client.handle, ffi.new("mcp_filter *", {"uris": uris, "uri_count": count}), NULL)

    with capped(mib=8), fails(Status.LIMIT, "1000000"):
        listen(1_000_001)
    with capped(mib=200), fails(Status.UNREACHABLE):
        listen(1_000_000)


def test_a_list_is_refused_at_20000_pages():
    answer = """{"jsonrpc":"2.0","id":%d,"result":{"supportedVersions":["2026-07-28"],"nextCursor":"%d"}}\\n"""
    client = Client.stdio(["bash", "-c", 'while read -r _; do ((id += 1)); printf "$0" $id $id; done', answer])
    with capped(mib=32, cpu_s=30), fails(Status.LIMIT, "20000 pages"):
        client.list_prompts(timeout_ms=FOREVER)


def test_only_the_last_4_kib_of_stderr_are_kept():
    with capped(mib=8), fails(Status.UNREACHABLE) as error:
        Client.stdio(["sh", "-c", "head -c 64M /dev/zero | tr '\\0' . >&2"]).read(BOARD)
    assert error.message.count(".") == 4096


def test_requests_are_refused_once_64_mib_wait_for_stdin_and_work_again_afterwards(stdio_server):
    client, arguments = stdio_server.client(), b'{"text":"%b"}' % (b"x" * MIB)
    client.server_info()
    (process,) = stdio_server.processes
    os.kill(process.pid, signal.SIGSTOP)
    cancel = Cancel()
    # A waiting request is also kept as it was given, in case it has to be sent again.
    with capped(mib=256):
        calls = [client.start.call_tool("t", arguments, cancel=cancel) for _ in range(70)]
        for _ in range(200):
            with fails(Status.LIMIT, "64 MiB", "not reading its stdin") as error:
                client.call_tool("t", arguments)
    assert error.retryable
    assert not any(call.done() for call in calls[:64])
    cancel.fire()
    os.kill(process.pid, signal.SIGCONT)
    assert client.call_tool("again").text == "again"


def test_by_default_the_cache_holds_no_more_than_32_mib(http_server):
    http_server.ttl_ms = AN_HOUR_MS
    http_server.resources = dict.fromkeys(numbered(500), "x" * 200_000)
    client = http_server.client()
    with capped(mib=40):
        for uri in http_server.resources:
            client.read(uri)
    client.read(uri)
    assert len(http_server.seen(READ)) == 500
