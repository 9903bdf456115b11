"""What may have been an event but cannot be read loses the subscription. What plainly is none is skipped."""

import pytest

from support.abi import Status
from support.library import fails
from support.scripted import encode, notification
from support.steps import BOARD, NOTES, READ, assert_live_and_empty, drain, listening
from support.values import updated

UNREADABLE = {
    "cut short": lambda stream: encode(stream.update(NOTES))[:-5],
    "glued to a log line": lambda stream: b"saving..." + encode(stream.update(NOTES)),
    "glued to another": lambda stream: encode(stream.update(NOTES)) * 2,
    "not UTF-8": lambda stream: encode(stream.update(NOTES)).replace(b"today", b"\xff\xfe"),
    "a lone surrogate": lambda stream: encode(stream.update(NOTES)).replace(b"today", b"\\ud800"),
    "a raw control character": lambda stream: encode(stream.update(NOTES)).replace(b"today", b"\x01"),
    "a NUL in the URI": lambda stream: stream.update("notes://to\0day"),
    "no URI": lambda stream: stream.stamped("resources/updated"),
    "a number for a URI": lambda stream: stream.update(7),
    "a list for params": lambda stream: {**stream.update(NOTES), "params": [NOTES]},
}

OF_NO_USE = {
    "an unknown notification": lambda stream: stream.stamped("weather/changed", uri=7),
    "a log message": lambda _: notification("message", level="info", data={"uri": NOTES}),
    "progress of nothing": lambda _: notification("progress", progressToken="other", progress=1),
    "a second acknowledgement": lambda stream: stream.stamped(
        "subscriptions/acknowledged", notifications=stream.params["notifications"]
    ),
    "a request that shares the id": lambda stream: {"jsonrpc": "2.0", "id": stream.id, "method": "ping"},
}


@pytest.mark.parametrize("garble", UNREADABLE.values(), ids=UNREADABLE)
def test_an_unreadable_event_loses_the_subscription_after_the_backlog(client, server, garble):
    sub, stream = listening(client, server, BOARD, NOTES)
    stream.send(stream.update(BOARD), garble(stream), stream.update(NOTES))
    events, ending = drain(sub)
    assert (events, ending.status) == ([updated(BOARD)], Status.LOST)
    assert_live_and_empty(client.listen(BOARD), server)


@pytest.mark.parametrize("message", OF_NO_USE.values(), ids=OF_NO_USE)
def test_a_well_formed_message_of_no_use_is_skipped(client, server, message):
    sub, stream = listening(client, server, BOARD, NOTES)
    stream.send(message(stream))
    assert_live_and_empty(sub, server)


def test_an_event_without_its_subscription_id_does_not_pass_in_silence(client, server):
    sub, stream = listening(client, server, BOARD)
    stream.send(notification("resources/updated", uri=BOARD))
    stream.end()
    events, ending = drain(sub)
    assert events == [updated(BOARD)] or ending.status == Status.LOST


def test_events_in_a_batch_do_not_pass_in_silence(client, server):
    sub, stream = listening(client, server, BOARD)
    stream.send([stream.update(BOARD), stream.update(NOTES)])
    stream.end()
    events, ending = drain(sub)
    assert events == [updated(BOARD), updated(NOTES)] or ending.status == Status.LOST


def test_a_line_that_never_ends_loses_the_subscription(server):
    sub, stream = listening(server.client(max_message_bytes=4096), server, BOARD)
    stream.write(stream.frame(b"x" * 5000).rstrip())
    with fails(Status.LOST, "max_message_bytes"):
        sub.next()


def test_an_unreadable_line_loses_all_that_is_open_on_the_pipe(stdio_server):
    client = stdio_server.client()
    subs = [client.listen(BOARD), client.listen(tools=True)]
    stdio_server.hold(READ)
    read = client.start.read(BOARD)
    stdio_server.expect(READ).write(b'{"jsonrpc": "2.0", "meth\n')
    for wait in (subs[0].next, subs[1].next, read.result):
        with fails(Status.LOST):
            wait()


def test_an_unreadable_event_loses_only_its_own_stream_over_http(http_server):
    client = http_server.client()
    sub, stream = listening(client, http_server, BOARD)
    other = client.listen(BOARD)
    stream.send(b"not JSON")
    with fails(Status.LOST):
        sub.next()
    assert_live_and_empty(other, http_server)
