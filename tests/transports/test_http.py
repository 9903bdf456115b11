"""What goes out over HTTP, and what each kind of answer means."""

import base64
import contextlib
import email.utils
import socket
import time

import pytest

from support.abi import McpError, Status
from support.library import Client, fails
from support.scripted import CURRENT, encode, notification
from support.steps import BOARD, LISTEN, READ, assert_live_and_empty, catch_up

HTML = {"Content-Type": "text/html"}
JSON = {"Content-Type": "application/json"}


@pytest.fixture
def server(http_server):
    return http_server


def test_opening_connects_to_nothing(server, scripted):
    server.client()
    catch_up(scripted("http").client())
    assert server.connection_count == 0


def test_a_request_is_one_post_with_the_protocols_headers(client, server):
    client.listen(BOARD)
    (request,) = server.requests
    assert (request.verb, request.path) == ("POST", "/mcp")
    assert {kind.strip() for kind in request.headers["Accept"].split(",")} == {"application/json", "text/event-stream"}
    assert request.headers["Content-Type"] == "application/json"
    assert (request.headers["MCP-Protocol-Version"], request.headers["Mcp-Method"]) == (CURRENT, LISTEN)
    assert request.headers["Mcp-Name"] is None


@pytest.mark.parametrize(
    ("method", "send"),
    [
        (READ, Client.read),
        ("tools/call", Client.call_tool),
        ("prompts/get", Client.get_prompt),
        (READ, lambda client, uri: client.request(READ, {"uri": uri})),
    ],
)
def test_the_name_of_what_is_asked_for_is_mirrored_in_a_header(client, server, method, send):
    server.answers(method, {"contents": [], "content": [], "messages": []})
    send(client, "file:///A b/%3a")
    assert server.expect(method).headers["Mcp-Name"] == "file:///A b/%3a"


@pytest.mark.parametrize("uri", ["file:///設計.md", " padded ", "two\r\nlines", "=?base64?literal?="])
def test_a_name_that_a_header_cannot_hold_goes_as_base64(client, server, uri):
    server.resources[uri] = "found"
    assert client.read(uri).text == "found"
    assert server.expect(READ).headers["Mcp-Name"] == f"=?base64?{base64.b64encode(uri.encode()).decode()}?="


def test_the_users_headers_and_query_go_with_every_request(server):
    client = Client.http(f"{server.url}?team=a%20b", headers={"Authorization": "Bearer abc", "X-Team": "blue"})
    client.listen(BOARD)
    client.list_tools()
    sent = [(request.path, request.headers["Authorization"], request.headers["X-Team"]) for request in server.requests]
    assert sent == [("/mcp?team=a%20b", "Bearer abc", "blue")] * 2


def test_an_answer_may_come_as_an_event_stream_after_other_messages(client, server):
    def answer_in_a_stream(request):
        request.send(notification("message", level="info", data="working"))
        server.serve(request)

    server.on("tools/call", answer_in_a_stream)
    assert client.call_tool("ship").text == "ship"


def test_a_result_counts_although_its_stream_stays_open(client, server):
    server.on("tools/call", lambda request: request.send(request.result({"content": []})))
    assert client.call_tool("ship").items == []


@pytest.mark.parametrize("content_type", ["text/event-stream; charset=utf-8", "Text/Event-Stream"])
def test_a_content_type_may_have_parameters_and_capitals(client, server, content_type):
    server.on(LISTEN, lambda request: (request.open_stream(content_type), server.serve(request)))
    assert_live_and_empty(client.listen(BOARD), server)


@pytest.mark.parametrize("streamed", [False, True], ids=["JSON", "SSE"])
def test_calls_in_a_row_share_connections(client, server, streamed):
    def answer(request):
        payload = encode(request.result({"content": []}))
        content_type = "text/event-stream" if streamed else "application/json"
        request.respond(200, request.frame(payload) if streamed else payload, {"Content-Type": content_type})

    server.on("tools/call", answer)
    for _ in range(40):
        client.call_tool("ship")
    assert server.connection_count < 10


ANSWERS = {
    "a sign-in page": ((200, b"<html>Sign in</html>", HTML), Status.PROTOCOL, False),
    "JSON that is not JSON-RPC": ((200, b'{"status": "ok"}', JSON), Status.PROTOCOL, False),
    "401": ((401, b"", {"WWW-Authenticate": "Bearer"}), Status.UNAUTHORIZED, False),
    "403": ((403, b"Forbidden", HTML), Status.UNAUTHORIZED, False),
    "404": ((404, b"Not Found", HTML), Status.REJECTED, True),
    "429": ((429,), Status.REJECTED, True),
    "500": ((500, b"Oops", HTML), Status.REJECTED, True),
    "502": ((502, b"Bad Gateway", HTML), Status.UNREACHABLE, True),
    "503": ((503, b"Service Unavailable", HTML), Status.UNREACHABLE, True),
    "504": ((504,), Status.UNREACHABLE, True),
}


@pytest.mark.parametrize(("answer", "status", "retryable"), ANSWERS.values(), ids=ANSWERS)
def test_an_answer_from_something_else_says_nothing_of_the_servers_age(client, server, answer, status, retryable):
    server.on("*", lambda request: request.respond(*answer))
    for ask in (client.listen, client.read):
        with fails(status) as error:
            ask(BOARD)
        assert error.retryable == retryable
        assert error.http_status == answer[0] or status == Status.PROTOCOL
    server.behave("*")
    assert_live_and_empty(client.listen(BOARD), server)


@pytest.mark.parametrize("status", [401, 403, 429, 500, 503])
def test_a_tool_call_that_fails_with_such_a_status_is_sent_once(client, server, status):
    server.on("tools/call", lambda request: request.respond(status))
    with pytest.raises(McpError):
        client.call_tool("ship")
    assert server.methods == ["server/discover", "tools/call"]


def test_retry_after_is_given_in_milliseconds(client, server):
    server.once("*", lambda request: request.respond(429, headers={"Retry-After": "7"}))
    with fails(Status.REJECTED) as error:
        client.list_tools()
    assert error.retry_after_ms == 7000


def test_retry_after_may_be_a_date(client, server):
    in_an_hour = email.utils.formatdate(time.time() + 3600, usegmt=True)
    server.once("*", lambda request: request.respond(503, headers={"Retry-After": in_an_hour}))
    with fails(Status.UNREACHABLE) as error:
        client.list_tools()
    assert 3_000_000 < error.retry_after_ms <= 3_600_000


def test_a_server_that_is_down_is_unreachable_until_it_is_up(client, server):
    server.stop()
    with fails(Status.UNREACHABLE, str(server.port)) as error:
        client.listen(BOARD)
    assert error.retryable
    server.start()
    assert_live_and_empty(client.listen(BOARD), server)


def test_the_environments_proxy_is_not_used_for_loopback(server, scripted, monkeypatch):
    proxy = scripted("http")
    for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{proxy.port}")
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    assert server.client().call_tool("ship").text == "ship"
    assert proxy.connection_count == 0


def test_localhost_is_reached_although_the_server_listens_on_one_of_its_addresses(server):
    with contextlib.ExitStack() as reserved:
        # Where there is an IPv6 loopback, its port is ours too, and refuses connections.
        with contextlib.suppress(OSError):
            reserved.enter_context(socket.socket(socket.AF_INET6)).bind(("::1", server.port))
        assert Client.http(f"http://localhost:{server.port}/mcp").call_tool("ship").text == "ship"
