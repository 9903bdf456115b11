"""Reads and lists are cached for as long as the server allows, and never past a change that was heard of."""

import time

import pytest

from support.abi import Status
from support.library import Client, fails
from support.steps import AN_HOUR_MS, BOARD, LISTEN, NOTES, READ, catch_up, drain, listening, numbered
from support.waiting import wait_until

LISTS = [
    (Client.list_tools, "tools/list", "tools"),
    (Client.list_prompts, "prompts/list", "prompts"),
    (Client.list_resources, "resources/list", "resources"),
    (Client.list_resource_templates, "resources/templates/list", "resources"),
]


@pytest.fixture
def server(server):
    server.resources = {BOARD: "first", NOTES: "notes"}
    server.ttl_ms = AN_HOUR_MS
    return server


def cache_then_change_unseen(client, server, uri=BOARD):
    cached = client.read(uri).text
    server.resources[uri] = "second"
    assert client.read(uri).text == cached


def test_a_fresh_read_is_not_asked_for_again(client, server):
    assert [client.read(uri).text for uri in (BOARD, NOTES, BOARD)] == ["first", "notes", "first"]
    assert client.start.read(NOTES).result().text == "notes"
    assert len(server.seen(READ)) == 2


@pytest.mark.parametrize("ttl_ms", [0, -1, None, "soon"])
def test_without_a_positive_ttl_nothing_is_cached(client, server, ttl_ms):
    server.ttl_ms = ttl_ms
    client.read(BOARD)
    server.resources[BOARD] = "second"
    assert client.read(BOARD).text == "second"


def test_the_longest_ttl_does_no_harm(client, server):
    server.ttl_ms = 2**64 - 1
    cache_then_change_unseen(client, server)


def test_an_entry_expires(client, server):
    server.ttl_ms = 200
    started = time.monotonic()
    client.read(BOARD)
    server.resources[BOARD] = "second"
    wait_until(lambda: client.read(BOARD).text == "second")
    assert time.monotonic() - started >= 0.2


def test_a_list_is_only_as_fresh_as_its_stalest_page(client, server):
    for _ in range(2):
        server.once("tools/list", lambda request: request.answer({"tools": [], "nextCursor": "2", "ttlMs": 0}))
        client.list_tools()
    assert len(server.seen("tools/list")) == 4


def test_the_cache_can_be_bypassed_and_then_holds_nothing_older(client, server):
    cache_then_change_unseen(client, server)
    assert client.read(BOARD, bypass_cache=True).text == "second"
    assert client.read(BOARD).text == "second"


def test_the_cache_can_be_turned_off(server):
    client = server.client(no_cache=True)
    client.read(BOARD)
    client.read(BOARD)
    assert len(server.seen(READ)) == 2


def test_tool_calls_and_failures_are_not_cached(client, server):
    for _ in range(2):
        client.call_tool("ship")
        with fails(Status.NOT_FOUND):
            client.read("board://other")
    assert (len(server.seen("tools/call")), len(server.seen(READ))) == (2, 2)


def test_the_cache_keeps_to_its_size(server):
    server.resources = dict.fromkeys(numbered(20), "x" * 10_000)
    client = server.client(max_cache_bytes=100_000)
    for uri in server.resources:
        client.read(uri)
    server.resources = dict.fromkeys(numbered(20), "changed")
    still_cached = [uri for uri in reversed(server.resources) if client.read(uri).text != "changed"]
    assert 0 < len(still_cached) <= 10


def test_an_entry_is_evicted_before_its_event_can_be_seen_and_the_others_stay(client, server):
    sub = client.listen(BOARD, NOTES)
    cache_then_change_unseen(client, server, NOTES)
    for text in numbered(100):
        server.change(BOARD, text)
        assert client.read(sub.next().uri).text == text
    assert client.read(NOTES).text == "notes"


@pytest.mark.parametrize(("fetch", "method", "name"), LISTS, ids=[method for _, method, _ in LISTS])
def test_a_list_is_cached_until_it_changes(client, server, fetch, method, name):
    sub = client.listen(**{name: True})
    fetch(client)
    fetch(client)
    assert len(server.seen(method)) == 1
    server.touch_list(name)
    sub.next()
    fetch(client)
    assert len(server.seen(method)) == 2


def test_an_event_that_coalesces_still_evicts(client, server):
    client.listen(BOARD)
    for text in ("second", "third"):
        server.change(BOARD, text)
        catch_up(client)
        assert client.read(BOARD).text == text


def test_an_update_outside_the_filter_empties_the_cached_reads(client, server):
    sub, stream = listening(client, server, BOARD)
    cache_then_change_unseen(client, server)
    stream.updated("alias://7")
    sub.next()
    assert client.read(BOARD).text == "second"


@pytest.mark.parametrize("uri", [BOARD, f"{BOARD}/design"], ids=["the item", "a sub-resource"])
def test_a_read_after_listen_returns_is_fresh(client, server, uri):
    server.resources[uri] = "first"
    cache_then_change_unseen(client, server, uri)
    client.listen(BOARD)
    assert client.read(uri).text == "second"


@pytest.mark.parametrize("end", ["end", "drop"])
def test_an_ending_evicts_what_the_stream_covered(client, server, end):
    sub, stream = listening(client, server, BOARD)
    cache_then_change_unseen(client, server)
    getattr(stream, end)()
    drain(sub)
    assert client.read(BOARD).text == "second"


@pytest.mark.parametrize("interruption", ["a change", "an acknowledgement"])
def test_an_answer_that_was_in_flight_is_not_stored(client, server, interruption):
    sub = client.listen(BOARD)
    server.hold_next(READ)
    read = client.start.read(BOARD)
    in_flight = server.expect(READ)
    server.resources[BOARD] = "second"
    if interruption == "a change":
        server.touch(BOARD)
        sub.next()
    else:
        client.listen(BOARD)
    in_flight.answer({"contents": [{"uri": BOARD, "text": "first"}], "ttlMs": AN_HOUR_MS})
    read.result()
    assert client.read(BOARD).text == "second"


def test_a_resync_is_never_answered_from_before_the_gap(client, server):
    watch = client.watch(BOARD, min_backoff_ms=10)
    watch.until_synced()
    server.hold(LISTEN)
    server.expect(LISTEN).end()
    reconnection = server.expect(LISTEN)
    cache_then_change_unseen(client, server)
    server.serve(reconnection)
    watch.until_synced()
    assert client.read(BOARD).text == "second"


@pytest.mark.parametrize("transport", ["http"])
def test_a_change_of_credentials_empties_the_cache(server):
    tokens = iter(["alice", "bob"])
    client = server.client(on_token=lambda _challenge, reply: reply.send(next(tokens)))
    cache_then_change_unseen(client, server)
    server.once("tools/call", lambda request: request.respond(401, headers={"WWW-Authenticate": "Bearer"}))
    client.call_tool("ship")
    assert client.read(BOARD).text == "second"
