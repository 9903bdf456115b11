"""A message that is too long, broken or badly framed costs only what it touches."""

import pytest

from support.abi import Status
from support.library import fails
from support.scripted import CURRENT, encode, notification
from support.steps import BOARD, NOTES, OLDER, READ, assert_live_and_empty, listening, synced_watch
from support.values import resynced, updated

LIMIT = 4096
# It has all that could mislead a search for the id, and spans many chunks.
LONG = {"id": 1, "method": "m", "contents": [{"text": '"},"id":1,"jsonrpc":"2.0"}\\' * 10_000}]}
ORDERS = {"the id first": ("jsonrpc", "id", "result"), "the id last": ("result", "jsonrpc", "id")}
TEXT = {"contents": [{"text": "a"}]}


@pytest.fixture(
    params=[("stdio", CURRENT), ("http", CURRENT), ("stdio", OLDER), ("http", OLDER), ("sse", OLDER)], ids=str
)
def any_server(request, scripted):
    transport, revision = request.param
    server = scripted(transport, revision=revision)
    server.resources[BOARD] = "text"
    return server


def assert_only_one_call_fails(server, spoil, status, words):
    """`spoil(request)` gives the bytes of that call's response."""
    client = server.client(max_message_bytes=LIMIT)
    watch = synced_watch(client, BOARD)
    server.hold("tools/call")
    beside = client.start.call_tool("beside")
    waiting = server.expect("tools/call")
    server.once("prompts/get", lambda request: request.send(spoil(request)))
    with fails(status, words):
        client.get_prompt("spoiled")
    server.serve(waiting)
    assert beside.result().text == "beside"
    assert_live_and_empty(watch, server)
    assert len(server.processes) <= 1


@pytest.mark.parametrize("order", ORDERS.values(), ids=ORDERS)
def test_a_response_over_the_limit_fails_only_its_own_call(any_server, order):
    def spoil(request):
        return {name: request.result(LONG)[name] for name in order}

    assert_only_one_call_fails(any_server, spoil, Status.LIMIT, "max_message_bytes")


SPOILED = {
    "Python's NaN": lambda request: request.result({"score": float("nan")}),
    "a bare tab": lambda request: encode(request.result({"text": "@"})).replace(b"@", b"\t"),
    "cut short": lambda request: encode(request.result(TEXT))[:-6],
}


@pytest.mark.parametrize("spoil", SPOILED.values(), ids=SPOILED)
def test_a_response_that_is_not_json_fails_only_its_own_call(stdio_server, spoil):
    assert_only_one_call_fails(stdio_server, spoil, Status.PROTOCOL, "was expected at byte")


def test_an_event_over_the_limit_loses_only_its_own_subscription(server):
    client = server.client(max_message_bytes=LIMIT)
    sub, stream = listening(client, server, NOTES)
    other = client.listen(BOARD)
    stream.send(stream.update("x" * LIMIT))
    with fails(Status.LOST, "max_message_bytes"):
        sub.next()
    assert_live_and_empty(other, server)


@pytest.mark.parametrize("uri", [b"x" * LIMIT, b"caf\xe9"], ids=["too long", "not UTF-8"])
def test_an_older_servers_unreadable_update_is_a_resync_and_costs_the_call_nothing(scripted, transport, uri):
    server = scripted(transport, revision=OLDER)
    client = server.client(max_message_bytes=LIMIT)
    watch = synced_watch(client, BOARD)

    def notify_and_answer(request):
        request.send(encode(notification("resources/updated", uri="@")).replace(b"@", uri))
        server.serve(request)

    server.on("tools/call", notify_and_answer)
    assert client.call_tool("save").text == "save"
    watch.until(resynced(BOARD))


def test_a_log_message_over_the_limit_costs_nothing(server):
    sub, stream = listening(server.client(max_message_bytes=LIMIT), server, BOARD)
    stream.send(notification("message", level="info", data="x" * LIMIT))
    assert_live_and_empty(sub, server)


def test_a_line_of_junk_over_the_limit_costs_nothing(stdio_server):
    sub, stream = listening(stdio_server.client(max_message_bytes=LIMIT), stdio_server, BOARD)
    stream.send(b"x" * 2 * LIMIT)
    assert_live_and_empty(sub, stdio_server)


def test_an_older_servers_request_over_the_limit_is_refused(scripted, transport):
    server = scripted(transport, revision=OLDER)
    server.hold(READ)
    read = server.client(max_message_bytes=LIMIT).start.read(BOARD)
    request = server.expect(READ)
    request.send({"params": LONG, "jsonrpc": "2.0", "id": "q", "method": "sampling/createMessage"})
    refusal = server.expect("response").message
    assert (refusal["id"], "too long" in refusal["error"]["message"]) == ("q", True)
    request.answer(TEXT)
    assert read.result().text == "a"


def test_one_bad_message_in_a_batch_leaves_the_others(scripted):
    server = scripted("stdio", revision=OLDER)
    server.on(READ, lambda request: request.conclude([notification("resources/updated"), request.result(TEXT)]))
    client = server.client()
    watch = synced_watch(client, BOARD)
    assert client.read(NOTES).text == "a"
    watch.until(resynced(BOARD))


def test_a_batch_over_the_limit_may_have_held_an_update(scripted):
    server = scripted("http", revision="2025-03-26")
    server.on("tools/call", lambda r: r.conclude([r.result(LONG), notification("resources/updated", uri=BOARD)]))
    client = server.client(max_message_bytes=LIMIT)
    watch = synced_watch(client, BOARD)
    with fails(Status.LIMIT, "max_message_bytes"):
        client.call_tool("save")
    watch.until(resynced(BOARD))


def with_header(message):
    return b"Content-Length: %d\r\nContent-Type: application/json\r\n\r\n%b" % (len(encode(message)), encode(message))


def test_stdout_may_be_framed_by_content_length(stdio_server):
    client = stdio_server.client(max_message_bytes=LIMIT)
    sub, stream = listening(client, stdio_server, BOARD, NOTES)
    stream.write(with_header(stream.update(BOARD)) + with_header(stream.update(NOTES)))
    assert sub.take(2) == [updated(BOARD), updated(NOTES)]
    stdio_server.once(READ, lambda request: request.write(with_header(request.result(LONG))))
    stdio_server.once(READ, lambda request: request.write(with_header(request.result(TEXT))))
    with fails(Status.LIMIT):
        client.read(BOARD)
    assert client.read(BOARD).text == "a"


def test_a_logged_content_length_header_does_not_cut_the_next_message(stdio_server):
    sub, stream = listening(stdio_server.client(), stdio_server, BOARD)
    stream.write(b"HTTP/1.1 200 OK\r\nContent-Length: 12\r\n\r\n")
    assert_live_and_empty(sub, stdio_server)


@pytest.mark.parametrize(("line_end", "stream_ends"), [(b"\n", True), (b"", True), (b"\n", False)])
def test_a_response_is_read_without_its_blank_line(http_server, line_end, stream_ends):
    def answer(request):
        progress = notification("progress", progressToken=request.id, progress=1)
        request.write(b"data: %b\ndata: %b" % (encode(progress), encode(request.result({"content": []}))) + line_end)
        if stream_ends:
            request.finish()

    http_server.on("tools/call", answer)
    assert http_server.client().call_tool("save").json == {"content": []}


def test_events_are_read_without_their_blank_lines(http_server):
    sub, stream = listening(http_server.client(), http_server, BOARD, NOTES)
    stream.write(b"".join(b"event: message\ndata: %b\n" % encode(stream.update(uri)) for uri in (BOARD, NOTES)))
    assert sub.take(2) == [updated(BOARD), updated(NOTES)]


@pytest.mark.parametrize("length", [None, -5])
def test_an_update_that_a_tools_stream_ends_in_is_a_resync(scripted, length):
    server = scripted("http", revision=OLDER)

    def answer_and_stop_short(request):
        request.send(request.result({"content": []}))
        request.write(b"data: " + encode(notification("resources/updated", uri=BOARD))[:length])
        request.finish()

    server.on("tools/call", answer_and_stop_short)
    client = server.client()
    watch = synced_watch(client, BOARD)
    client.call_tool("save")
    watch.until(resynced(BOARD))
