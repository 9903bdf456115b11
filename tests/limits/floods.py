"""A server that never stops talking cannot grow the host, or keep it from closing."""

import itertools
import json
import re
from pathlib import Path

import pytest

from support import library
from support.abi import Callbacks, Status
from support.footprint import MIB, capped
from support.library import Client, fails
from support.scripted import encode, notification
from support.steps import BOARD, LISTEN, OLDER, catch_up, drain, listening, synced_watch
from support.values import resynced, updated
from support.waiting import wait_until

BATCH = 100


def invented_uris(batches):
    """Each batch is 800 KB of URIs that were never seen before."""
    numbers = itertools.count()
    return ([f"{BOARD}/{next(numbers):08000}" for _ in range(BATCH)] for _ in range(batches))


@pytest.mark.parametrize("follow", [Client.listen, synced_watch])
def test_uris_that_were_delivered_are_forgotten(server, client, follow):
    sub, stream = follow(client, BOARD), server.expect(LISTEN)
    with capped(mib=16):
        for uris in invented_uris(100):
            stream.updated(*uris)
            assert sub.take(BATCH) == [updated(uri) for uri in uris]


def test_invented_uris_that_nobody_takes_lose_a_subscription_at_64_mib(server):
    client = server.client(max_pending_events=30_000)
    sub, stream = listening(client, server, BOARD)
    with capped(mib=96):
        for uris in invented_uris(250):
            stream.updated(*uris)
        catch_up(client)
    _, ending = drain(sub)
    assert ending.status == Status.LOST
    assert "64 MiB" in ending.message


@pytest.mark.parametrize("fetch", [False, True])
def test_invented_uris_that_nobody_takes_turn_into_a_watchs_resync(server, client, fetch):
    server.resources[BOARD] = "text"
    watch, stream = synced_watch(client, BOARD, fetch=fetch), server.expect(LISTEN)
    with capped(mib=32):
        for uris in invented_uris(150):
            stream.updated(*uris)
        catch_up(client)
    watch.until(resynced(BOARD))


def bytes_read():
    return int(re.search(r"rchar: (\d+)", Path("/proc/self/io").read_text())[1])


JUNK = {
    "words": "yes 'the quick brown fox jumps over the lazy dog'",
    "blank lines": "yes ''",
    "a JSON log": """yes '{"level":"info","message":"the quick brown fox"}'""",
    "answers to nothing": """yes '{"jsonrpc":"2.0","id":987654321,"result":{}}'""",
    "lines on stderr": "yes 'the quick brown fox jumps over the lazy dog' >&2",
    "one line on stderr": "cat /dev/zero >&2",
}


@pytest.mark.parametrize("script", JUNK.values(), ids=JUNK)
def test_endless_junk_is_skipped_and_the_client_closes(script):
    # Nobody pumps, so the log's lines wait too.
    client = Client.stdio(["sh", "-c", script], on_log=lambda *_: None, callbacks=Callbacks.PUMP)
    enough = bytes_read() + (4 if script == JUNK["blank lines"] else 64) * MIB
    with capped(mib=48 if script == JUNK["one line on stderr"] else 16):
        client.watch(BOARD)
        wait_until(lambda: bytes_read() > enough, "the flood")
        client.close()
        library.shut_down()


def test_progress_that_nobody_takes_does_not_pile_up(server):
    client = server.client(callbacks=Callbacks.PUMP)
    server.hold("tools/call")
    client.start.call_tool("t", on_progress=lambda *_: None)
    call = server.expect("tools/call")
    report = notification(
        "progress", progressToken=call.params["_meta"]["progressToken"], progress=1, message="x" * MIB
    )
    with capped(mib=32):
        for _ in range(100):
            call.send(report)
        catch_up(client)
    client.close()


def test_an_older_server_that_asks_and_never_reads_cannot_grow_the_host():
    greeting = {"protocolVersion": OLDER, "capabilities": {}, "serverInfo": {"name": "pinger", "version": "1"}}
    script = 'read -r _; echo "$0"; seq -f "$1" inf'
    ping = json.dumps({"jsonrpc": "2.0", "method": "ping", "id": "%0900.0f"})
    argv = ["sh", "-c", script, encode({"jsonrpc": "2.0", "id": 1, "result": greeting}), ping]
    client = Client.stdio(argv, revision=OLDER)
    enough = bytes_read() + 256 * MIB
    with capped(mib=160, cpu_s=30):
        assert client.server_info().server.name == "pinger"
        wait_until(lambda: bytes_read() > enough, "the flood")
        with fails(Status.LIMIT, "not reading its stdin"):
            client.call_tool("t")
        library.shut_down()


def test_an_older_server_that_asks_and_never_takes_the_answers_cannot_use_up_the_hosts_descriptors(scripted):
    server = scripted("http", revision=OLDER)
    client = server.client()
    synced_watch(client, BOARD)
    server.hold("response")
    server.expect("GET").send(*({"jsonrpc": "2.0", "method": "ping", "id": number} for number in range(1000)))
    server.expect("response")
    catch_up(client)
    assert server.connection_count < 32
