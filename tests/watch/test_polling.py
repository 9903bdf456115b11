"""What a server cannot push is polled, and gives an event only on a real change."""

import time

import pytest

from support.abi import Status
from support.steps import AN_HOUR_MS, BOARD, HASTY, LISTEN, NOTES, OLDER, READ, numbered, synced_watch
from support.values import OFFLINE, TOOLS_CHANGED, items, resynced, updated
from support.waiting import wait_until


def honors_nothing(server):
    server.honor = lambda _: {}


def honors_nothing_and_ends(server):
    server.on(LISTEN, lambda stream: (stream.acknowledge({}), stream.end()))


def has_no_listen(server):
    server.on(LISTEN, lambda request: request.refuse(-32601, "Method not found", status=404))


def is_older_without_the_capabilities(server):
    server.revision, server.capabilities = OLDER, {"tools": {}, "resources": {}}


def is_older_and_stateless(server):
    server.revision, server.stateless = OLDER, True


def is_older_without_a_get_stream(server):
    server.revision = OLDER
    server.on("GET", lambda request: request.respond(405))


CANNOT_PUSH = [
    *((transport, trait) for transport in ("http", "stdio") for trait in (honors_nothing, has_no_listen)),
    ("http", honors_nothing_and_ends),
    ("http", is_older_and_stateless),
    ("http", is_older_without_a_get_stream),
    ("http", is_older_without_the_capabilities),
    ("stdio", is_older_without_the_capabilities),
]


@pytest.fixture
def server(http_server):
    honors_nothing(http_server)
    http_server.resources = {BOARD: "first", NOTES: "notes"}
    return http_server


def let_it_poll(server):
    polls = len(server.seen(READ))
    wait_until(lambda: len(server.seen(READ)) >= polls + 4)


@pytest.mark.parametrize(("transport", "trait"), CANNOT_PUSH)
def test_a_server_that_cannot_push_is_polled_past_the_cache(scripted, transport, trait):
    server = scripted(transport)
    server.resources, server.ttl_ms = {BOARD: "first"}, AN_HOUR_MS
    trait(server)
    watch = server.client().watch(BOARD, tools=True, **HASTY)
    assert set(watch.until_synced()) == {resynced(BOARD), resynced(TOOLS_CHANGED)}
    assert (watch.honored(), watch.polled()) == (items(), items(BOARD, tools=True))
    let_it_poll(server)
    assert watch.poll() is None
    server.resources[BOARD] = "second"
    assert watch.next() == updated(BOARD)
    server.tools.append("report")
    assert watch.next() == TOOLS_CHANGED
    wait_until(lambda: not server.streams, "the useless stream to be closed")


def test_only_what_is_not_honored_is_polled(client, server):
    server.honor = lambda _: {"resourceSubscriptions": [BOARD]}
    watch = synced_watch(client, BOARD, NOTES)
    assert (watch.honored(), watch.polled()) == (items(BOARD), items(NOTES))
    let_it_poll(server)
    assert {request.params["uri"] for request in server.seen(READ)} == {NOTES}


def test_a_change_right_after_the_resync_is_not_taken_for_the_starting_point(client, server):
    watch = client.watch(BOARD, **HASTY)
    assert watch.next() == resynced(BOARD)
    server.resources[BOARD] = "second"
    watch.until(updated(BOARD))


def test_a_change_that_only_the_host_saw_is_reported_when_it_is_undone(client, server):
    server.once(READ, server.serve)
    server.hold_next(READ)
    watch = synced_watch(client, BOARD)
    _, poll = server.expect(READ), server.expect(READ)
    server.resources[BOARD] = "second"
    assert client.read(BOARD).text == "second"
    server.resources[BOARD] = "first"
    server.serve(poll)
    assert watch.next() == updated(BOARD)


def test_a_polled_change_evicts_the_cached_contents(client, server):
    server.ttl_ms = AN_HOUR_MS
    watch = synced_watch(client, BOARD)
    assert client.read(BOARD).text == "first"
    server.resources[BOARD] = "second"
    assert client.read(watch.next().uri).text == "second"


def test_new_cache_hints_and_another_key_order_are_no_change(client, server):
    watch = synced_watch(client, BOARD)
    server.answers(READ, {"ttlMs": 5, "_meta": {"trace": 1}, "contents": [{"text": "first", "uri": BOARD}]})
    let_it_poll(server)
    assert watch.poll() is None


def test_a_fetching_watch_sees_a_polled_resource_vanish_and_return(client, server):
    watch = synced_watch(client, BOARD, fetch=True)
    del server.resources[BOARD]
    assert watch.next().error.status == Status.NOT_FOUND
    let_it_poll(server)
    server.resources[BOARD] = "back"
    assert watch.next().result.text == "back"


def test_a_polled_server_that_goes_away_is_offline_and_then_resynced(client, server):
    watch = synced_watch(client, BOARD)
    server.stop()
    assert watch.next() == OFFLINE
    server.start()
    assert resynced(BOARD) in watch.until_synced()


def test_the_default_interval_is_about_two_seconds(client, server):
    client.watch(BOARD)
    first, second = server.expect(READ), server.expect(READ)
    assert second.arrived - first.arrived >= 1.5


def test_polling_keeps_to_fifty_requests_a_second(client, server):
    server.resources = dict.fromkeys(numbered(30), "text")
    started = time.monotonic()
    client.watch(*server.resources, poll_interval_ms=1).until_synced()
    wait_until(lambda: len(server.seen(READ)) >= 30 + 60)
    assert time.monotonic() - started >= 1


def test_polling_can_be_turned_off(client, server):
    watch = synced_watch(client, BOARD, no_polling=True)
    assert (watch.honored(), watch.polled()) == (items(), items())
    assert (watch.poll(300), server.seen(READ)) == (None, [])


def test_a_removed_item_is_polled_no_more(client, server):
    watch = synced_watch(client, BOARD, NOTES)
    watch.remove(NOTES)
    let_it_poll(server)
    let_it_poll(server)
    assert watch.polled() == items(BOARD)
    assert [request.params["uri"] for request in server.seen(READ)[-3:]] == [BOARD] * 3


def test_one_polled_item_that_is_forbidden_does_not_starve_the_others(http_server):
    uris = numbered(40)
    honors_nothing(http_server)
    http_server.resources.update(dict.fromkeys(uris, "text"))
    http_server.on(READ, lambda read: read.respond(403) if read.params["uri"] == uris[0] else http_server.serve(read))
    watch = http_server.client().watch(*uris, fetch=True, **HASTY)
    errors = {event.uri: event.error and event.error.status for event in watch.take(len(uris))}
    assert errors == dict.fromkeys(uris) | {uris[0]: Status.UNAUTHORIZED}


def test_a_rate_limit_slows_the_polls_down_and_does_not_start_them_over(http_server):
    uris = numbered(40)
    honors_nothing(http_server)
    http_server.resources.update(dict.fromkeys(uris, "text"))
    http_server.once(READ, lambda request: request.respond(429, b"", {"Retry-After": "1"}))
    started = time.monotonic()
    watch = http_server.client().watch(*uris, **HASTY)
    assert set(watch.take(len(uris))) == {resynced(uri) for uri in uris}
    assert time.monotonic() - started >= 1
    assert len(http_server.seen(LISTEN)) == 1
