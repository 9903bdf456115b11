"""Waiting events coalesce, and a consumer that falls too far behind is told."""

import queue

import pytest

from support.abi import NULL, Status, ffi, lib, text_of
from support.steps import BOARD, NOTES, assert_live_and_empty, catch_up, drain, listening, numbered
from support.values import TOOLS_CHANGED, updated
from support.waiting import PATIENCE_MS, in_background, wait_until


def test_identical_waiting_events_coalesce_and_different_uris_do_not(client, server):
    sub, stream = listening(client, server, BOARD, NOTES, tools=True)
    tools = stream.stamped("tools/list_changed")
    stream.send(*[stream.update(BOARD), tools, stream.update(NOTES)] * 10)
    catch_up(client)
    stream.end()
    assert drain(sub)[0] == [updated(BOARD), TOOLS_CHANGED, updated(NOTES)]


def test_an_event_that_was_handed_over_does_not_swallow_the_next(client, server):
    sub = client.listen(BOARD)
    for _ in range(200):
        assert_live_and_empty(sub, server)


def test_a_change_during_the_callback_for_it_calls_back_again(client, server):
    calls = queue.Queue()

    def change_once_more(event):
        if calls.empty():
            server.touch(BOARD)
            catch_up(client)
        calls.put(event)

    client.listen(BOARD).on_event(change_once_more)
    server.touch(BOARD)
    wait_until(lambda: calls.qsize() == 2)
    assert list(calls.queue) == [updated(BOARD)] * 2


@pytest.mark.parametrize(("options", "limit"), [({}, 1024), ({"max_pending_events": 5}, 5)])
def test_a_consumer_too_far_behind_is_lost_after_a_limits_worth(server, options, limit):
    sub, stream = listening(server.client(**options), server, BOARD)
    stream.updated(*numbered(limit + 1))
    stream.wait_cancelled()
    events, ending = drain(sub)
    assert [event.uri for event in events] == numbered(limit)
    assert ending.status == Status.LOST
    assert str(limit) in ending.message


def test_a_consumer_exactly_at_the_limit_loses_nothing(server):
    client = server.client(max_pending_events=5)
    (sub, stream), (_, overfull) = listening(client, server, BOARD), listening(client, server, BOARD)
    stream.updated(*numbered(5) * 20)
    catch_up(client)
    overfull.updated(*numbered(6))
    overfull.wait_cancelled()
    assert [event.uri for event in sub.take(5)] == numbered(5)
    assert_live_and_empty(sub, server)


def test_a_burst_of_20000_uris_reaches_a_consumer_that_drains_in_a_tight_loop(client, server):
    sub, stream = listening(client, server, BOARD)
    uris, event = numbered(20_000), ffi.new("mcp_event **")
    in_background(stream.updated, *uris)
    for uri in uris:
        assert lib.mcp_sub_next(sub.handle, PATIENCE_MS, event, NULL) == Status.OK
        assert text_of(event[0].uri) == uri
        lib.mcp_event_free(event[0])
    assert_live_and_empty(sub, server)


def test_a_stalled_consumer_holds_up_nothing_else(server):
    client = server.client(max_pending_events=5)
    _, stalled = listening(client, server, NOTES)
    attentive = client.listen(BOARD)
    stalled.updated(*numbered(5000))
    server.change(BOARD, "[x] design")
    assert client.read(attentive.next().uri).text == "[x] design"
