"""However many requests the host makes at once, they take a bounded number of its descriptors, and linear time."""

import collections
import os
import queue
import resource
import subprocess
import sys
import time

import pytest

from support.abi import NULL, McpError, Status, c_text, call, ffi, lib
from support.footprint import soft_limit
from support.library import Cancel, Client
from support.servers import BOARD, HttpServer
from support.steps import OLDER, READ, assert_live_and_empty, catch_up, synced_watch
from support.waiting import PATIENCE_S, wait_until

CALL = "tools/call"
QUEUES = []


@ffi.callback("mcp_result_fn")
def note_status(user, status, *_):
    QUEUES[int(ffi.cast("size_t", user))].put(status)


def start_reads(client, count):
    """Gives a queue of the statuses, with less work for each than `client.start.read` has."""
    user, uri = ffi.cast("void *", len(QUEUES)), c_text(BOARD)
    QUEUES.append(queue.SimpleQueue())
    for _ in range(count):
        call(lib.mcp_read_resource_cb, client.handle, uri, NULL, note_status, user)
    return QUEUES[-1]


def tally(statuses, count):
    return collections.Counter(statuses.get(timeout=PATIENCE_S) for _ in range(count))


@pytest.mark.parametrize("name", ["rust", "typescript-1.32"])
def test_three_thousand_reads_at_once_succeed_within_1024_descriptors(name):
    with HttpServer(name) as server, soft_limit(resource.RLIMIT_NOFILE, 1024):
        statuses = start_reads(Client.http(server.url, no_cache=True), 3000)
        os.close(os.open(os.devnull, os.O_RDONLY))
        assert tally(statuses, 3000) == {Status.OK: 3000}


def test_requests_beyond_the_bound_wait_their_turn_within_their_timeout(http_server):
    client = http_server.client()
    http_server.hold(READ)
    start_reads(client, 256)
    held = [http_server.expect(READ) for _ in range(256)]
    with pytest.raises(McpError, match="TIMEOUT"):
        client.list_tools(timeout_ms=300)
    assert http_server.seen("tools/list") == []
    # A stream takes none of those connections.
    assert_live_and_empty(client.listen(BOARD), http_server)
    waiting = client.start.list_tools()
    http_server.serve(held[0])
    assert waiting.result().items == []


def test_tool_calls_that_hang_leave_room_for_reads(http_server):
    http_server.resources[BOARD] = "board"
    client = http_server.client()
    http_server.hold(CALL)
    for _ in range(300):
        client.start.call_tool("hang")
    wait_until(lambda: len(http_server.seen(CALL)) >= 224)
    assert client.read(BOARD).text == "board"
    assert len(http_server.seen(CALL)) == 224


def test_the_host_can_make_a_call_to_answer_a_question_while_all_connections_wait_for_answers(scripted):
    server = scripted("http", revision=OLDER)
    client = server.client(on_input=lambda _m, _p, reply: reply.send({"text": client.call_tool("inner").text}))
    server.on(CALL, lambda request: server.serve(request) if request.params["name"] == "inner" else None)
    for _ in range(300):
        client.start.call_tool("outer")
    outer = [server.expect(CALL) for _ in range(224)]
    outer[0].send({"jsonrpc": "2.0", "id": "q", "method": "elicitation/create", "params": {}})
    assert server.expect("response").message["result"] == {"text": "inner"}


def test_cancelling_many_calls_to_an_older_server_takes_few_connections(scripted):
    server = scripted("http", revision=OLDER)
    client, cancel = server.client(), Cancel()
    watch = synced_watch(client, BOARD)
    server.hold(READ)
    server.hold("notifications/cancelled")
    reads = [client.start.read(BOARD, cancel=cancel) for _ in range(1000)]
    wait_until(lambda: len(server.seen(READ)) == 256)
    cancel.fire()
    assert {read.exception(PATIENCE_S).status for read in reads} == {Status.CANCELLED}
    wait_until(lambda: len(server.seen("notifications/cancelled")) >= 16)
    catch_up(client)
    assert_live_and_empty(watch, server)
    assert len([notice for notice in server.seen("notifications/cancelled") if notice.is_open]) <= 16


def cpu_for_a_death_with(queued):
    # It never reads its stdin, so all but a pipe's worth of the requests stay queued.
    sleeper = [sys.executable, "-c", "import time; time.sleep(600)"]
    client = Client.stdio(sleeper, revision="2026-07-28", no_cache=True)
    statuses = start_reads(client, queued)
    with pytest.raises(McpError, match="TIMEOUT"):
        client.list_tools(timeout_ms=1)
    children = ["pgrep", "-P", str(os.getpid()), "-f", "time.sleep"]
    pid = int(wait_until(lambda: subprocess.run(children, capture_output=True).stdout))
    before = time.process_time()
    os.kill(pid, 9)
    assert tally(statuses, queued) == {Status.UNREACHABLE: queued}
    return time.process_time() - before


def test_a_commands_death_costs_time_in_proportion_to_the_requests_that_were_queued():
    few, many = cpu_for_a_death_with(20_000), cpu_for_a_death_with(200_000)
    assert many < 25 * few
