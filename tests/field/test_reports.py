"""Servers that behave as public bug reports describe. Each made some other client fail; a comment names the report."""

import re

import pytest

from support.abi import Status
from support.library import fails
from support.scripted import encode, notification
from support.steps import BOARD, OLDER, READ, assert_live_and_empty, synced_watch
from support.values import OFFLINE, items, updated
from support.waiting import in_background, wait_until

CALL = "tools/call"
INITIALIZED = "notifications/initialized"
JSON = {"Content-Type": "application/json"}
TEXT = {"Content-Type": "text/plain; charset=utf-8"}


@pytest.fixture
def older(scripted):
    """Makes a server of 2025 that has the board."""

    def make(transport="http", revision=OLDER, **options):
        server = scripted(transport, revision=revision, **options)
        server.resources[BOARD] = "first"
        return server

    return make


def assert_requests_work(server, **options):
    client = server.client(**options)
    assert client.read(BOARD).text == "first"
    assert client.call_tool("count", {}).text == "count"
    assert len(server.seen(CALL)) == 1


def assert_changes_are_pushed(server):
    watch = synced_watch(server.client(), BOARD)
    assert watch.honored() == items(BOARD)
    assert_live_and_empty(watch, server)


def serve_with(server, request, conclude):
    """Serves a request well, but leaves sending the response to `conclude(response)`."""
    request.conclude = lambda response, **_: conclude(response)
    server.serve(request)


def method_not_found(**members):
    return {"jsonrpc": "2.0", **members, "error": {"code": -32601, "message": f"Method not found: {INITIALIZED}"}}


# The handshake.


@pytest.mark.parametrize(
    ("status", "body", "headers"),
    [
        # modelcontextprotocol/rust-sdk#497
        pytest.param(204, b"", None, id="204"),
        # helidon-io/helidon-mcp#175
        pytest.param(200, b"", None, id="200-empty"),
        # modelcontextprotocol/java-sdk#748
        pytest.param(202, b"", TEXT, id="text-plain"),
        # cookjohn/zotero-mcp#36
        pytest.param(200, encode(method_not_found(id=None)), JSON, id="method-not-found"),
        # outline/outline#12572, where only the notification fails.
        pytest.param(500, b"Internal Server Error", TEXT, id="500"),
    ],
)
def test_an_odd_answer_to_the_initialized_notification_does_not_end_the_handshake(older, status, body, headers):
    server = older()
    server.on(INITIALIZED, lambda request: request.respond(status, body, headers))
    assert_requests_work(server)


@pytest.mark.parametrize(
    "response",
    [
        # pzalutski-pixel/sharplens-mcp#6
        pytest.param(method_not_found(id=None), id="null-id"),
        # zeenix/rust-analyzer-mcp#21
        pytest.param(method_not_found(), id="no-id"),
    ],
)
def test_a_commands_error_for_a_notification_fails_no_request(older, response):
    server = older("stdio")
    server.on(INITIALIZED, lambda request: request.conclude(response))
    assert_requests_work(server)
    assert len(server.processes) == 1


# tim-smart/effect-mcp#18
def test_a_notification_may_come_before_the_result_of_initialize(older):
    server = older("stdio")

    def announce_first(request):
        request.send(notification("resources/list_changed"))
        server.serve(request)

    server.on("initialize", announce_first)
    assert_requests_work(server)


# strowk/mcp-k8s-go#40. The TypeScript SDK accepts this revision, which came before the first published one.
def test_a_server_that_names_revision_2024_10_07_is_spoken_to(older):
    assert_requests_work(older("stdio", revision="2024-10-07"))


# sickn33/agentic-awesome-skills#1003
def test_a_server_that_refuses_all_revisions_but_one_without_listing_it_is_offered_the_others(older):
    server = older("stdio", revision="2025-06-18")

    def match_exactly(request):
        if request.params["protocolVersion"] == server.revision:
            server.serve(request)
        else:
            request.refuse(-32602, "Unsupported protocol version", {"expected": server.revision})

    server.on("initialize", match_exactly)
    assert_requests_work(server)


# xpzouying/xiaohongshu-mcp#697
def test_a_server_that_refuses_a_newer_revision_in_its_http_layer_is_offered_an_older_one(older):
    server = older(revision="2025-06-18")

    def check_revision(request):
        named = request.headers.get("MCP-Protocol-Version", ""), request.params.get("protocolVersion", "")
        if max(named) > server.revision:
            request.respond(400, b"Bad Request: Unsupported protocol version (supported versions: 2025-06-18)", TEXT)
        else:
            server.serve(request)

    server.on("*", check_revision)
    assert_requests_work(server)


# adcontextprotocol/adcp-client#2434
@pytest.mark.parametrize("status", [401, 403])
def test_a_gateway_that_forbids_the_methods_it_does_not_know_still_serves_the_others(older, status):
    server = older()
    for method in ("server/discover", "subscriptions/listen"):
        server.on(method, lambda request: request.respond(status))
    assert_requests_work(server, headers={"Authorization": "Bearer good"})


# logiscape/mcp-sdk-php#1: PHP writes an empty object as [], and an unset member as null.
def test_capabilities_as_php_writes_them_are_understood(older, transport):
    server = older(transport)
    server.capabilities = {"experimental": [], "logging": None, "tools": [], "resources": {"subscribe": True}}
    assert_changes_are_pushed(server)


# quarkiverse/quarkus-mcp-server#317: the HTTP+SSE endpoint opens its stream for a POST as it does for a GET.
def test_a_post_that_is_answered_with_an_endpoint_event_leads_to_the_transport_of_2024(older):
    server = older(revision="2024-11-05", stateless=True)
    streams = []

    def serve(request):
        if request.path == "/mcp":
            streams.append(request)
            request.write(b"event: endpoint\ndata: /messages/%d\n\n" % (len(streams) - 1))
            return
        stream = streams[int(request.path.removeprefix("/messages/"))]
        request.accept()
        if request.id is not None:
            serve_with(server, request, stream.send)

    server.on("*", serve)
    assert_requests_work(server)


# What the client sends.


# warpdotdev/warp#7465
def test_a_firewall_that_wants_a_user_agent_lets_every_request_through(older):
    server = older()
    server.on("*", lambda request: server.serve(request) if request.headers["User-Agent"] else request.respond(403))
    assert_changes_are_pushed(server)


# php-mcp/schema#4
def test_a_tool_without_arguments_is_sent_an_empty_object(older, transport):
    server = older(transport)

    def need_arguments(request):
        if request.params.get("arguments") == {}:
            server.serve(request)
        else:
            request.refuse(-32603, "TypeError")

    server.on(CALL, need_arguments)
    assert server.client().call_tool("count").text == "count"


# Neural-Harmonics/vcv-rack-plugin-mcp-server#21
def test_a_server_that_takes_the_first_id_in_the_text_finds_the_requests_own(older):
    server = older()

    def scan_for_the_id(request):
        request.id = int(re.search(rb'"id": ?(\d+)', request.body)[1])
        server.serve(request)

    server.on(CALL, scan_for_the_id)
    assert server.client().call_tool("delete_module", {"id": 987654}).text == "delete_module"


# Responses over HTTP.


# helidon-io/helidon-mcp#97
def test_json_without_a_content_type_is_read(older):
    server = older()

    def leave_out_the_type(request):
        request.conclude = lambda response, status=200: request.respond(status, encode(response))
        server.serve(request)

    server.on("*", leave_out_the_type)
    assert_requests_work(server)


# PrefectHQ/fastmcp#909
def test_a_result_in_http_1_0_with_status_202_is_read(older):
    server = older(stateless=True)

    def as_php_does(request):
        def conclude(response):
            head = b"HTTP/1.0 202 OK\r\nContent-Type: application/json\r\n\r\n"
            request.connection.write(head + encode(response))
            request.drop()

        serve_with(server, request, conclude)

    server.on("*", as_php_does)
    assert_requests_work(server)


# modelcontextprotocol/python-sdk#1661, modelcontextprotocol/ruby-sdk#323
def test_a_request_that_is_only_accepted_gets_its_response_on_the_get_stream(older):
    server = older()

    def send_on_the_stream(session, response):
        stream = wait_until(lambda: session.stream, "the GET")
        with server.notifying:
            stream.send(response)

    def only_accept(request):
        if session := server.sessions.get(request.session_id):
            request.accept()
            serve_with(server, request, lambda response: in_background(send_on_the_stream, session, response))
        else:
            server.serve(request)

    server.on(READ, only_accept)
    assert server.client().read(BOARD).text == "first"


# helidon-io/helidon-mcp#65
def test_an_error_with_a_null_id_fails_the_call_whose_post_it_answers(older):
    server = older()
    server.on(CALL, lambda request: request.conclude({**request.error(-32603, "the tool broke"), "id": None}))
    with fails(Status.REJECTED, "the tool broke"):
        server.client().call_tool("count", {})
    assert len(server.seen(CALL)) == 1


# modelcontextprotocol/go-sdk#636
def test_a_ping_event_before_the_response_is_skipped(older):
    server = older()

    def ping_first(request):
        request.write(b"event: ping\ndata: ping\n\n")
        server.serve(request)

    server.on(CALL, ping_first)
    assert_requests_work(server)


# The GET stream of an older server.


@pytest.mark.parametrize(
    ("stateless", "status", "body", "headers"),
    [
        # punkpeye/mcp-proxy#62
        pytest.param(True, 400, b"No sessionId", None, id="400"),
        # Zoo-Code-Org/Zoo-Code#1080
        pytest.param(False, 404, b"Not Found", TEXT, id="404"),
        # asciimoo/hister#691
        pytest.param(False, 200, b"<!doctype html><title>Search</title>", {"Content-Type": "text/html"}, id="web-page"),
    ],
)
def test_a_server_that_has_no_get_stream_and_does_not_say_405_is_polled(older, stateless, status, body, headers):
    server = older(stateless=stateless)
    server.on("GET", lambda request: request.respond(status, body, headers))
    watch = server.client().watch(BOARD, fetch=True, poll_interval_ms=20)
    assert watch.next() != OFFLINE
    watch.until_synced()
    assert watch.polled() == items(BOARD)

    server.resources[BOARD] = "second"

    event = watch.next()
    assert (event, event.result.text) == (updated(BOARD), "second")


# mark3labs/mcp-go#379
def test_a_get_stream_with_status_202_pushes(older):
    server = older()

    def open_with_202(request):
        head = request._head
        request._head = lambda _status, headers: head(202, headers)
        server.serve(request)

    server.on("GET", open_with_202)
    assert_changes_are_pushed(server)


# PhilflowIO/dav-mcp#31
def test_a_heartbeat_that_is_json_but_no_message_is_not_a_gap(older):
    server = older()
    watch = synced_watch(server.client(), BOARD)
    server.expect("GET").write(b'data: {"type":"heartbeat","timestamp":"2025-10-31T11:30:41.100Z"}\n\n')
    assert_live_and_empty(watch, server)


# yjacquin/fast-mcp#38
def test_a_server_that_refuses_the_answer_to_its_own_ping_goes_on_pushing(older):
    server = older()
    watch = synced_watch(server.client(), BOARD)
    server.hold("response")
    server.expect("GET").send({"jsonrpc": "2.0", "method": "ping", "id": "5f0c7b0e-7d4b-4a53-9d0a-1c2f3e4a5b6c"})

    server.expect("response").refuse(-32600, "Invalid Request", status=400)

    assert_live_and_empty(watch, server)
    assert len(server.seen("initialize")) == 1


# Results.


# inkeep/open-knowledge#472: JavaScript cut a text in the middle of an emoji.
def test_half_a_surrogate_pair_costs_one_character(client, server):
    def cut_short(request):
        response = encode(request.result({"content": [{"type": "text", "text": "tools HALF"}]}))
        request.conclude(response.replace(b"HALF", rb"\ud83d"))

    server.on(CALL, cut_short)
    assert client.call_tool("search", {}).text == "tools \N{REPLACEMENT CHARACTER}"


# modelcontextprotocol/go-sdk#1119. Go writes a slice that was never filled as null.
def test_a_list_that_is_null_is_empty(older, transport):
    server = older(transport)
    server.answers("tools/list", {"tools": None})
    assert server.client().list_tools().names == []


# cloudflare/mcp-server-cloudflare#12
def test_a_tools_result_without_content_keeps_what_the_server_said(older, transport):
    server = older(transport)
    result = {"toolResult": {"content": [{"type": "text", "text": "deployed"}]}}
    server.answers(CALL, result)
    assert server.client().call_tool("deploy", {}).json == result


# DeusData/codebase-memory-mcp#1247
def test_a_page_that_names_itself_as_the_next_fails_at_once_and_says_so(older, transport):
    server = older(transport)
    server.answers("tools/list", {"tools": [{"name": "search", "inputSchema": {}}], "nextCursor": "8"})
    with fails(Status.PROTOCOL, "the cursor `8` repeats"):
        server.client().list_tools()


# stacklok/toolhive#379, where a client is sent responses that it no longer waits for.
def test_a_response_that_comes_twice_is_ignored_the_second_time(older):
    server = older("stdio")
    server.on("*", lambda request: serve_with(server, request, lambda response: request.send(response, response)))
    assert_requests_work(server)
    assert len(server.processes) == 1
