"""An older server's session heals however its end is reported, and is kept while it lives."""

import contextlib

import pytest

from support.abi import McpError, Status
from support.library import fails
from support.steps import BOARD, HASTY, OLDER, READ, assert_live_and_empty, numbered, synced_watch
from support.values import OFFLINE, items, resynced


def without_id(code, message, status):
    return lambda request: request.conclude({**request.error(code, message), "id": None}, status=status)


SESSION_IS_GONE = {
    "404": lambda request: request.respond(404),
    "400": without_id(-32000, "No valid session ID provided", 400),
    "401": lambda request: request.respond(401, b"Unauthorized: unknown session"),
    "403": lambda request: request.respond(403),
    "410": lambda request: request.respond(410),
    "500": lambda request: request.respond(500, b"KeyError"),
    "404 under our id": lambda request: request.refuse(-32001, "Session not found", status=404),
    "initialize first": lambda request: request.refuse(-32600, "initialize first"),
    "-32002, which also means not found": lambda request: request.refuse(-32002, "Server not initialized"),
    "-32602, as the Python SDK": lambda request: request.refuse(-32602, "Invalid request parameters"),
}
each_report = pytest.mark.parametrize("report", SESSION_IS_GONE.values(), ids=SESSION_IS_GONE)


@pytest.fixture
def server(scripted):
    server = scripted("http", revision=OLDER)
    server.resources[BOARD] = "board"
    return server


def forget_sessions(server, report):
    def serve(request):
        # The Python and Go SDKs answer a ping outside a session too.
        if request.method == "ping":
            request.answer({})
        elif request.session_id and request.session_id not in server.sessions:
            report(request)
        else:
            server.serve(request)

    server.on("*", serve)
    server.sessions.clear()


@each_report
def test_a_read_that_finds_the_session_gone_succeeds_in_a_new_one(client, server, report):
    client.read(BOARD)
    forget_sessions(server, report)
    assert client.read(BOARD).text == "board"
    assert list(server.sessions) == ["session-2"]


@each_report
def test_a_tool_call_finds_a_new_session_by_the_next_request(client, server, report):
    client.read(BOARD)
    forget_sessions(server, report)
    with contextlib.suppress(McpError):
        client.call_tool("first")
    assert client.call_tool("second").text == "second"


@each_report
def test_a_watch_is_pushed_again_in_the_new_session(client, server, report):
    watch = synced_watch(client, BOARD)
    forget_sessions(server, report)
    client.read(BOARD)
    assert resynced(BOARD) in watch.until_synced()
    assert_live_and_empty(watch, server)


def test_refusals_that_are_about_their_requests_keep_the_session_and_cost_one_check(client, server):
    for uri in numbered(30):
        with fails(Status.NOT_FOUND):
            client.read(uri)
    assert list(server.sessions) == ["session-1"]
    assert len(server.seen(READ)) == 30
    assert len(server.seen("prompts/list")) < 5


def test_a_server_that_refuses_everything_for_a_while_keeps_its_session(client, server):
    client.read(BOARD)
    for method in (READ, "prompts/list"):
        server.on(method, lambda request: request.refuse(-32603, "The database is down"))
    with fails(Status.REJECTED, "database"):
        client.read(BOARD)
    server.behave(READ)
    client.read(BOARD)
    assert server.seen(READ)[-1].session_id == "session-1"


# Java SDK 2.0.0 sends the headers of its stream only with the first event, and so does a proxy that buffers.
def test_a_stream_that_is_neither_opened_nor_refused_is_not_relied_on(client, server):
    server.hold("GET")
    watch = synced_watch(client, BOARD, fetch=True)
    assert watch.polled() == items(BOARD)
    server.resources[BOARD] = "changed"
    assert watch.next().result.text == "changed"


@pytest.mark.parametrize("method", ["GET", "resources/subscribe"])
def test_a_server_that_drops_only_what_pushing_needs_is_polled(client, server, method):
    server.on(method, lambda request: request.drop())
    watch = client.watch(BOARD)
    assert OFFLINE not in watch.until_synced()
    assert watch.polled() == items(BOARD)


@pytest.mark.parametrize("method", ["GET", "resources/subscribe"])
def test_a_server_that_goes_down_while_it_is_subscribed_to_is_offline_and_then_pushes(client, server, method):
    server.once(method, lambda _request: server.stop())
    watch = client.watch(BOARD, **HASTY)
    assert watch.next() == OFFLINE
    server.start()
    watch.until_synced()
    assert watch.honored() == items(BOARD)
