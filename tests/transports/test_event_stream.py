"""Server-sent events are read as their standard has them."""

import pytest

from support.abi import Status
from support.library import fails
from support.scripted import encode
from support.steps import BOARD, LISTEN, NOTES, assert_live_and_empty, listening
from support.values import updated

FRAMES = {
    "LF": b"data: %b\n\n",
    "CRLF": b"data: %b\r\n\r\n",
    "CR": b"data: %b\r\r",
    "no space": b"data:%b\n\n",
    "the type last": b"data: %b\nevent: message\n\n",
    "an empty type": b"event:\ndata: %b\n\n",
    "other fields": b"id: 7\nretry: 10\nnew-field: x\n: a comment\ndata: %b\n\n",
    "data on several lines": b"data\r\ndata: %b\r\ndata: \r\n\r\n",
    "after a skipped type": b"event: ping\n\ndata: %b\n\n",
}

NO_MESSAGES = {
    "a comment": b": keep-alive\n\n",
    "empty data": b"id: 1\ndata:\n\n",
    "blank lines": b"\n\r\n\r",
    "another type": b"event: ping\ndata: not JSON\n\n",
    "another type named last": b"data: not JSON\nevent: ping\n\n",
}


@pytest.fixture
def server(http_server):
    return http_server


@pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)
def test_every_form_of_frame_cut_at_every_byte_gives_its_event(client, server, frame):
    sub, stream = listening(client, server, BOARD)
    for cut in range(1, len(frame % encode(stream.update("é://000")))):
        data = frame % encode(stream.update(f"é://{cut:03}"))
        stream.write(data[:cut])
        stream.write(data[cut:])
        assert sub.next() == updated(f"é://{cut:03}")


@pytest.mark.parametrize("noise", NO_MESSAGES.values(), ids=NO_MESSAGES)
def test_what_is_not_a_message_is_skipped(client, server, noise):
    sub, stream = listening(client, server, BOARD)
    stream.write(noise)
    assert_live_and_empty(sub, server)


def test_a_byte_order_mark_may_open_the_stream(client, server):
    def acknowledge_after_a_mark(stream):
        acknowledgement = stream.stamped("subscriptions/acknowledged", notifications={})
        stream.write(b"\xef\xbb")
        stream.write(b"\xbfdata: %b\n\n" % encode(acknowledgement))

    server.on(LISTEN, acknowledge_after_a_mark)
    assert client.listen(BOARD).poll() is None


def test_an_event_that_the_stream_ends_in_the_middle_of_is_not_delivered(client, server):
    sub, stream = listening(client, server, NOTES)
    stream.write(b"data: %b\n" % encode(stream.update(NOTES)))
    stream.finish()
    with fails(Status.LOST):
        sub.next()


def test_the_size_limit_is_for_one_event_not_for_the_stream(server):
    sub, stream = listening(server.client(max_message_bytes=1024), server, BOARD)
    stream.write(b": keep-alive\n" * 1000)
    stream.updated(*[BOARD] * 1000, NOTES)
    assert set(sub.until(updated(NOTES))) == {updated(BOARD)}


def test_the_size_limit_counts_all_the_lines_of_an_event(server):
    sub, stream = listening(server.client(max_message_bytes=1024), server, BOARD)
    stream.write(b"data: 0123456789\n" * 200)
    with fails(Status.LOST, "max_message_bytes"):
        sub.next()
