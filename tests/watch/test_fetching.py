"""With `fetch`, an event carries the item's current state."""

import time

import pytest

from support.abi import Kind, Status
from support.steps import AN_HOUR_MS, BOARD, HASTY, LISTEN, NOTES, READ, catch_up, numbered, synced_watch
from support.values import SYNCED, TOOLS_CHANGED, resynced, updated
from support.waiting import wait_until

READS_IN_FLIGHT = 8
WIDEST_WINDOW = 64
EVENTS_AHEAD = 64


@pytest.fixture
def server(server):
    server.resources = {BOARD: "first", NOTES: "notes"}
    server.ttl_ms = AN_HOUR_MS
    return server


def contents(events):
    return {event.uri: event.result.text for event in events if event.kind == Kind.RESOURCE_UPDATED}


def let_each_be_fetched(client, server, *texts):
    """Changes the board after the snapshot's read, while the consumer takes nothing."""
    server.expect(READ)
    server.hold(READ)
    for text in texts:
        server.change(BOARD, text)
        server.serve(server.expect(READ))
        catch_up(client)


def test_events_carry_contents_and_lists(any_server):
    any_server.resources, any_server.tools, any_server.prompts = {BOARD: "first"}, ["ship"], ["standup"]
    watch = any_server.client().watch(BOARD, tools=True, prompts=True, resources=True, fetch=True)
    snapshot = {event.kind: event.result for event in watch.until_synced()}
    assert snapshot.pop(Kind.RESOURCE_UPDATED).text == "first"
    assert {kind: result.names for kind, result in snapshot.items()} == {
        Kind.TOOLS_LIST_CHANGED: ["ship"],
        Kind.PROMPTS_LIST_CHANGED: ["standup"],
        Kind.RESOURCES_LIST_CHANGED: [BOARD],
    }
    any_server.change(BOARD, "second")
    event = watch.next()
    assert (event, event.result.text, event.error) == (updated(BOARD), "second", None)
    any_server.tools.append("report")
    any_server.touch_list("tools")
    event = watch.next()
    assert (event, event.result.names) == (TOOLS_CHANGED, ["ship", "report"])


def test_without_fetch_nothing_is_read(client, server):
    assert client.watch(BOARD).next().result is None
    catch_up(client)
    assert server.seen(READ) == []


def test_synced_waits_for_the_slowest_read(client, server):
    server.hold_next(READ)
    watch = client.watch(BOARD, NOTES, fetch=True)
    slow = server.expect(READ)
    assert watch.next().uri != slow.params["uri"]
    catch_up(client)
    assert watch.poll() is None
    server.serve(slow)
    assert watch.take(2) == [resynced(slow.params["uri"]), SYNCED]


def test_a_few_reads_are_in_flight_at_first(client, server):
    server.resources = dict.fromkeys(numbered(100), "text")
    server.hold(READ)
    watch = client.watch(*server.resources, fetch=True, no_polling=True)
    in_flight = [server.expect(READ) for _ in range(READS_IN_FLIGHT)]
    catch_up(client)
    # While none is answered, one more goes out each second.
    assert len(server.seen(READ)) <= READS_IN_FLIGHT + time.monotonic() - in_flight[0].arrived
    server.behave(READ)
    for request in filter(lambda request: request.is_open, server.seen(READ)):
        server.serve(request)
    assert contents(watch.until_synced()) == server.resources
    assert len(server.seen(READ)) == 100


def test_a_watch_does_not_fetch_far_ahead_of_its_consumer(client, server):
    server.resources = dict.fromkeys(numbered(400), "text")
    watch = client.watch(*server.resources, fetch=True)
    wait_until(lambda: len(server.seen(READ)) >= EVENTS_AHEAD)
    for _ in range(10):
        catch_up(client)
    assert len(server.seen(READ)) <= EVENTS_AHEAD + WIDEST_WINDOW
    assert contents(watch.until_synced()) == server.resources


def test_reads_go_on_when_the_waiting_events_are_removed_and_not_taken(client, server):
    server.resources |= dict.fromkeys(numbered(400), "text")
    watch = client.watch(*numbered(400), fetch=True)
    wait_until(lambda: len(server.seen(READ)) >= EVENTS_AHEAD)
    for _ in range(10):
        catch_up(client)
    watch.remove(*numbered(400))
    watch.add(BOARD)
    wait_until(lambda: watch.next().uri == BOARD)


def test_changes_during_a_read_cause_one_more_read_after_it(client, server):
    watch = synced_watch(client, BOARD, fetch=True)
    server.expect(READ)
    server.hold_next(READ)
    server.change(BOARD, "second")
    outdated = server.expect(READ)
    for text in ("third", "fourth"):
        server.change(BOARD, text)
    catch_up(client)
    assert len(server.seen(READ)) == 2
    outdated.answer({"contents": [{"uri": BOARD, "text": "second"}], "ttlMs": AN_HOUR_MS})
    wait_until(lambda: watch.next().result.text == "fourth")
    catch_up(client)
    assert (watch.poll(), len(server.seen(READ))) == (None, 3)
    assert client.read(BOARD).text == "fourth"


def test_an_item_that_never_stops_changing_is_still_delivered(client, server):
    def change_during_every_read(request):
        server.touch(BOARD)
        server.serve(request)

    server.on(READ, change_during_every_read)
    assert contents(client.watch(BOARD, fetch=True).until_synced()) == {BOARD: "first"}


def test_a_newer_result_replaces_a_waiting_one(client, server):
    watch = synced_watch(client, BOARD, fetch=True)
    let_each_be_fetched(client, server, "second", "third")
    assert [event.result.text for event in iter(watch.poll, None)] == ["third"]


@pytest.mark.parametrize(
    "stumble",
    [
        lambda request: request.respond(503),
        lambda request: request.drop(),
        lambda request: request.refuse(-32603, "The database is locked"),
    ],
    ids=["503", "a drop", "an internal error"],
)
def test_a_passing_failure_is_retried(http_server, stumble):
    http_server.resources[BOARD] = "first"
    for _ in range(3):
        http_server.once(READ, stumble)
    watch = http_server.client().watch(BOARD, fetch=True, **HASTY)
    assert wait_until(lambda: watch.next().result).text == "first"


def test_a_missing_resource_is_an_event_with_not_found_until_it_appears(any_server):
    watch = any_server.client().watch(BOARD, fetch=True)
    (event,) = watch.until_synced()
    assert (event, event.result, event.error.status) == (resynced(BOARD), None, Status.NOT_FOUND)
    any_server.change(BOARD, "first")
    assert watch.next().result.text == "first"


def test_an_update_of_a_sub_resource_refetches_the_uris_that_it_starts_with(client, server):
    watch = synced_watch(client, BOARD, NOTES, fetch=True)
    server.resources |= {BOARD: "second", f"{BOARD}/design": "done"}
    server.expect(LISTEN).updated(f"{BOARD}/design")
    assert contents(watch.take(2)) == {BOARD: "second", f"{BOARD}/design": "done"}
    catch_up(client)
    assert watch.poll() is None


def test_an_update_of_an_unrelated_uri_refetches_everything(client, server):
    watch = synced_watch(client, BOARD, NOTES, fetch=True)
    server.resources = {BOARD: "second", NOTES: "more notes", "alias://7": "alias"}
    server.expect(LISTEN).updated("alias://7")
    assert contents(watch.take(3)) == server.resources


def test_sub_resources_that_do_not_fit_become_a_resync_that_is_not_skipped(server):
    client = server.client(max_pending_events=2)
    watch = synced_watch(client, BOARD, fetch=True, skip_unchanged=True)
    server.expect(LISTEN).updated(*numbered(50, f"{BOARD}/"))
    catch_up(client)
    assert len(watch.until(resynced(BOARD))) <= 2


def test_skip_unchanged_delivers_only_what_changed_while_offline(client, server):
    watch = synced_watch(client, BOARD, NOTES, fetch=True, skip_unchanged=True)
    server.resources[NOTES] = "more notes"
    server.ttl_ms -= 1
    server.restart()
    assert contents(watch.until_synced()) == {NOTES: "more notes"}


def test_skip_unchanged_compares_with_what_was_last_delivered(client, server):
    watch = synced_watch(client, BOARD, NOTES, fetch=True, skip_unchanged=True)
    for text in ("second", None, "second", "first"):
        server.change(BOARD, text)
        result = watch.next().result
        assert (result and result.text) == text
    server.touch(BOARD)
    server.change(NOTES, "more notes")
    assert watch.next() == updated(NOTES)
    catch_up(client)
    assert watch.poll() is None


def test_with_skip_unchanged_a_change_that_is_undone_while_it_waits_is_not_the_last_word(client, server):
    watch = synced_watch(client, BOARD, fetch=True, skip_unchanged=True)
    let_each_be_fetched(client, server, "second", "first")
    assert contents(iter(watch.poll, None)) in ({}, {BOARD: "first"})
