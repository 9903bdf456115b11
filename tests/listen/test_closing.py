"""Closing unsubscribes, wakes whoever waits, and leaves no callback running."""

import threading

from support.abi import McpError, Status
from support.library import fails
from support.steps import BOARD, assert_live_and_empty, catch_up, listening
from support.values import updated
from support.waiting import PATIENCE_S, Pending, in_background, wait_until


def test_close_unsubscribes_as_the_transport_expects(client, server):
    sub, stream = listening(client, server, BOARD)
    sub.close()
    stream.wait_cancelled()
    catch_up(client)
    assert len(server.seen("notifications/cancelled")) == (server.transport == "stdio")


def test_closing_a_subscription_that_has_ended_cancels_nothing(client, server):
    sub, stream = listening(client, server, BOARD)
    stream.end()
    with fails(Status.CLOSED):
        sub.next()
    sub.close()
    catch_up(client)
    assert server.seen("notifications/cancelled") == []


def test_close_wakes_every_waiter(client):
    sub = client.listen(BOARD)
    waiters = [in_background(sub.block) for _ in range(4)]
    catch_up(client)
    sub.close()
    for waiter in waiters:
        with fails(Status.CANCELLED):
            waiter.result()


def test_frames_still_in_flight_after_a_close_disturb_nothing(client, server):
    closed, stream = listening(client, server, BOARD)
    other = client.listen(BOARD)
    closed.close()
    stream.wait_cancelled()
    stream.updated(f"{BOARD}/late")
    stream.end()
    assert_live_and_empty(other, server)


def test_closing_the_client_closes_its_subscriptions(client, server):
    sub = client.listen(BOARD)
    waiter = in_background(sub.block)
    client.close()
    with fails(Status.CANCELLED):
        waiter.result()
    wait_until(lambda: not server.streams)


def test_close_returns_only_after_the_last_call(client, server):
    entered, release, calls = threading.Event(), threading.Event(), []

    def dawdle(given):
        entered.set()
        assert release.wait(PATIENCE_S)
        calls.append(given)

    sub, stream = listening(client, server, BOARD)
    sub.on_event(dawdle)
    stream.updated(BOARD)
    assert entered.wait(PATIENCE_S)
    closes = [in_background(lambda: (sub.close(), list(calls))[1]) for _ in range(2)]
    stream.wait_cancelled()
    release.set()
    for close in closes:
        event, ending = close.result()
        assert (event, ending.status) == (updated(BOARD), Status.CANCELLED)


def test_a_callback_may_close_its_own_subscription(client, server):
    sub, stream = listening(client, server, BOARD)
    last_call = Pending()
    sub.on_event(lambda given: last_call.set_result(given) if isinstance(given, McpError) else sub.close())
    stream.updated(BOARD)
    assert last_call.result().status == Status.CANCELLED
    stream.wait_cancelled()
