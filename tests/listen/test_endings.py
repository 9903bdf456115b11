"""A subscription always says how it ended, after the events that came before."""

import pytest

from support.abi import Status
from support.library import fails
from support.scripted import encode, notification
from support.steps import BOARD, NOTES, assert_live_and_empty, drain, listening
from support.values import updated

ENDINGS = {
    "a result": (lambda stream: stream.end(), Status.CLOSED),
    "a cancellation": (lambda stream: stream.send(notification("cancelled", requestId=stream.id)), Status.CLOSED),
    "a drop": (lambda stream: stream.drop(), Status.LOST),
    "an error": (lambda stream: stream.refuse(-32603, "The database went away"), Status.LOST),
}
each_ending = pytest.mark.parametrize(("end", "status"), ENDINGS.values(), ids=ENDINGS)


@each_ending
def test_the_ending_comes_after_the_backlog_and_then_again_and_again(client, server, end, status):
    sub, stream = listening(client, server, BOARD, NOTES)
    stream.updated(BOARD, NOTES)
    end(stream)
    events, ending = drain(sub)
    assert (events, ending.status) == ([updated(BOARD), updated(NOTES)], status)
    for wait in (sub.poll, sub.next, sub.block):
        with fails(status, ending.message) as error:
            wait()
        assert error.retryable


@each_ending
def test_the_same_client_listens_again_after_an_ending(client, server, end, status):
    sub, stream = listening(client, server, BOARD)
    end(stream)
    with fails(status):
        sub.next()
    assert_live_and_empty(client.listen(BOARD), server)


def test_an_error_after_the_acknowledgement_keeps_the_servers_words(client, server):
    sub, stream = listening(client, server, BOARD)
    stream.refuse(-32603, "The database went away")
    with fails(Status.LOST, "The database went away") as error:
        sub.next()
    assert error.rpc_code == -32603


def test_a_body_that_ends_cleanly_without_a_result_is_lost(http_server):
    sub, stream = listening(http_server.client(), http_server, BOARD)
    stream.finish()
    with fails(Status.LOST):
        sub.next()


def test_a_drop_in_the_middle_of_a_frame_is_lost_and_delivers_none_of_it(client, server):
    sub, stream = listening(client, server, BOARD)
    stream.write(stream.frame(encode(stream.update(BOARD)))[:-10])
    stream.drop()
    with fails(Status.LOST):
        sub.next()


def test_a_graceful_end_stays_graceful_when_the_server_then_goes_away(client, server):
    sub, stream = listening(client, server, BOARD)
    stream.send(stream.result({"resultType": "complete"}), stream.update(BOARD))
    stream.drop()
    with fails(Status.CLOSED):
        sub.next()


def test_a_dead_command_loses_all_its_subscriptions_and_is_started_anew(stdio_server):
    client = stdio_server.client()
    subs = [client.listen(BOARD) for _ in range(3)]
    stdio_server.restart()
    assert [drain(sub)[1].status for sub in subs] == [Status.LOST] * 3
    assert_live_and_empty(client.listen(BOARD), stdio_server)
    assert len(stdio_server.processes) == 2
