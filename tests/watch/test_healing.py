"""A watch reports every item on each connection, and says when it is offline."""

import queue
import threading

import pytest

from support.abi import Callbacks, Kind, Status
from support.library import fails
from support.steps import BOARD, HASTY, LISTEN, NOTES, assert_live_and_empty, catch_up, numbered, synced_watch
from support.values import OFFLINE, PROMPTS_CHANGED, RESOURCES_CHANGED, SYNCED, TOOLS_CHANGED, items, resynced, updated
from support.waiting import PATIENCE_S, wait_until


def after_the_outage(watch):
    """The events up to SYNCED, without those that say OFFLINE."""
    return [event for event in watch.until_synced() if event != OFFLINE]


def test_a_connection_brings_one_resync_per_item_and_then_synced(any_server):
    watch = any_server.client().watch(BOARD, NOTES, BOARD, tools=True, prompts=True, resources=True)
    snapshot = watch.until_synced()
    assert len(snapshot) == 5
    assert set(snapshot) == set(map(resynced, [BOARD, NOTES, TOOLS_CHANGED, PROMPTS_CHANGED, RESOURCES_CHANGED]))
    assert watch.honored() == items(BOARD, NOTES, tools=True, prompts=True, resources=True)
    assert (watch.polled(), watch.subscription_id) == (items(), 0)
    assert_live_and_empty(watch, any_server)
    any_server.touch_list("tools")
    assert watch.next() == TOOLS_CHANGED


def test_the_resync_waits_for_the_acknowledgement(client, server):
    server.hold(LISTEN)
    watch = client.watch(BOARD)
    stream = server.expect(LISTEN)
    catch_up(client)
    assert watch.poll() is None
    stream.acknowledge()
    assert watch.until_synced() == [resynced(BOARD)]


def test_a_watch_starts_while_the_server_is_down(any_server):
    any_server.stop()
    watch = any_server.client().watch(BOARD, **HASTY)
    event = watch.next()
    assert (event, event.error.status) == (OFFLINE, Status.UNREACHABLE)
    assert watch.honored() == items()
    any_server.start()
    assert after_the_outage(watch) == [resynced(BOARD)]
    assert_live_and_empty(watch, any_server)


@pytest.mark.parametrize(("end", "status"), [("end", Status.CLOSED), ("drop", Status.LOST)])
def test_after_either_ending_comes_offline_with_the_reason_and_then_a_resync(client, server, end, status):
    watch = synced_watch(client, BOARD)
    server.hold(LISTEN)
    getattr(server.expect(LISTEN), end)()
    event = watch.next()
    assert (event, event.error.status) == (OFFLINE, status)
    server.serve(server.expect(LISTEN))
    assert watch.until_synced() == [resynced(BOARD)]


def test_a_restart_is_followed_again_and_again(any_server):
    watch = synced_watch(any_server.client(), BOARD)
    for _ in range(3):
        any_server.restart()
        assert after_the_outage(watch) == [resynced(BOARD)]
        assert_live_and_empty(watch, any_server)


def test_an_unreadable_event_becomes_a_resync(client, server):
    watch = synced_watch(client, BOARD)
    server.expect(LISTEN).send(b'{"jsonrpc": "2.0", "method": "notifications/resources/upd')
    assert after_the_outage(watch) == [resynced(BOARD)]


@pytest.mark.parametrize(
    ("answer", "status"),
    [
        (lambda request: request.respond(401), Status.UNAUTHORIZED),
        (lambda request: request.respond(404), Status.REJECTED),
        (lambda request: request.respond(200, b"<html>", {"Content-Type": "text/html"}), Status.PROTOCOL),
        (lambda request: request.refuse(-32603, "Subscription limit reached"), Status.REJECTED),
    ],
    ids=["401", "404", "a sign-in page", "a refusal"],
)
def test_no_failure_ends_a_watch(http_server, answer, status):
    http_server.on("*", answer)
    watch = http_server.client().watch(BOARD, **HASTY)
    assert watch.next().error.status == status
    http_server.behave("*")
    assert after_the_outage(watch) == [resynced(BOARD)]


def test_a_watch_ends_when_no_revision_is_shared(scripted, transport):
    watch = scripted(transport, revision="2031-01-01").client().watch(BOARD)
    with fails(Status.UNSUPPORTED, "2031-01-01"):
        watch.next()


def test_closing_a_watch_ends_its_stream(client, server):
    watch = synced_watch(client, BOARD)
    watch.close()
    server.expect(LISTEN).wait_cancelled()
    with fails(Status.CANCELLED):
        watch.next()


def test_a_watch_delivers_to_a_callback(client, server):
    calls = queue.Queue()
    client.watch(BOARD).on_event(calls.put)
    assert [calls.get(timeout=PATIENCE_S) for _ in range(2)] == [resynced(BOARD), SYNCED]
    server.touch(BOARD)
    assert calls.get(timeout=PATIENCE_S) == updated(BOARD)


def test_a_watch_delivers_through_the_pump(server):
    client, calls = server.client(callbacks=Callbacks.PUMP), []
    client.watch(BOARD).on_event(calls.append)
    wait_until(lambda: client.poll() and len(calls) == 2)
    assert calls == [resynced(BOARD), SYNCED]
    client.close()


def test_a_watch_wakes_a_scheduler(client, server):
    watch, woken = synced_watch(client, BOARD), threading.Semaphore(0)
    watch.on_wake(woken.release)
    server.touch(BOARD)
    assert wait_until(lambda: woken.acquire(blocking=False) and watch.poll()) == updated(BOARD)


def test_a_flapping_server_cannot_grow_the_queue_and_the_newest_state_is_last(client, server):
    for _ in range(20):
        server.once(LISTEN, lambda stream: (stream.acknowledge(), stream.updated(BOARD), stream.end()))
    watch = client.watch(BOARD, NOTES, **HASTY)
    wait_until(lambda: len(server.seen(LISTEN)) > 20 and watch.honored() == items(BOARD, NOTES))
    catch_up(client)
    waiting = list(iter(watch.poll, None))
    assert len(waiting) <= 4
    assert {resynced(BOARD), resynced(NOTES)} <= set(waiting)
    assert waiting[-1] == SYNCED


def test_falling_behind_turns_into_a_resync(server):
    client = server.client(max_pending_events=5)
    watch = synced_watch(client, BOARD, NOTES)
    server.expect(LISTEN).updated(*numbered(50, f"{BOARD}/"))
    catch_up(client)
    waiting = [event for event in iter(watch.poll, None) if event.kind == Kind.RESOURCE_UPDATED]
    assert len(waiting) <= 2 + 5
    assert resynced(BOARD) in waiting
    assert_live_and_empty(watch, server)


def test_20000_uris_of_which_5000_change_at_once_are_ordinary(client, server):
    uris = numbered(20_000)
    watch = client.watch(*uris)
    assert sorted(event.uri for event in watch.until_synced()) == sorted(uris)
    server.touch(*uris[::4])
    assert watch.take(5000) == list(map(updated, uris[::4]))
    assert_live_and_empty(watch, server, uris[1])
    assert len(server.seen(LISTEN)) == 1
