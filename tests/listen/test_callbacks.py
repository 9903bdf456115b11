"""mcp_sub_next_cb delivers the same events and the same ending as mcp_sub_next."""

import queue

from support.abi import Status
from support.library import fails
from support.steps import BOARD, NOTES, listening, numbered
from support.values import updated
from support.waiting import PATIENCE_S, Pending


def test_the_callback_gets_the_backlog_then_new_events_then_the_ending(client, server):
    sub, stream = listening(client, server, BOARD)
    calls = queue.Queue()
    stream.updated(*numbered(50))
    sub.on_event(calls.put)
    stream.updated(*numbered(100)[50:])
    stream.end()
    assert [calls.get(timeout=PATIENCE_S).uri for _ in range(100)] == numbered(100)
    assert calls.get(timeout=PATIENCE_S).status == Status.CLOSED
    sub.close()
    assert calls.empty()


def test_the_callback_may_read_a_resource(client, server):
    contents = Pending()

    def refetch(event):
        contents.settle(client.read, event.uri)
        return False

    client.listen(BOARD).on_event(refetch)
    server.change(BOARD, "[x] design")
    assert contents.result().text == "[x] design"


def test_returning_false_leaves_the_subscription_open(client, server):
    sub, stream = listening(client, server, BOARD, NOTES)
    first = Pending()

    def take_one(event):
        first.set_result(event)
        return False

    sub.on_event(take_one)
    stream.updated(BOARD, NOTES)
    assert first.result() == updated(BOARD)
    assert sub.next() == updated(NOTES)


def test_a_subscription_has_one_callback_at_a_time(client):
    sub, first, second = client.listen(BOARD), [], []
    sub.on_event(first.append)
    with fails(Status.INVALID, "callback"):
        sub.on_event(second.append)
    sub.close()
    assert ([ending.status for ending in first], second) == ([Status.CANCELLED], [])
