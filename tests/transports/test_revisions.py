"""Finding out which revision a server speaks."""

import pytest

from support.abi import McpError, Status
from support.library import fails
from support.scripted import CURRENT, META
from support.steps import BOARD, LISTEN, OLDER, assert_live_and_empty, catch_up

DISCOVER = "server/discover"


def refuse_version(*supported):
    return lambda request: request.refuse(-32022, "Unsupported protocol version", {"supported": supported}, status=400)


def test_over_stdio_discovery_comes_first_and_once(stdio_server):
    client = stdio_server.client()
    client.listen(BOARD)
    client.list_tools()
    assert [method for method in stdio_server.methods if method != "initialize"] == [DISCOVER, LISTEN, "tools/list"]


@pytest.mark.parametrize("revision", ["2025-03-26", "2025-06-18", "2025-11-25"])
def test_requests_work_on_an_older_server_after_one_handshake(scripted, transport, revision):
    server = scripted(transport, revision=revision)
    server.resources[BOARD] = "[ ] design"
    client = server.client(name="editor", version="4.2")
    reads = [client.start.read(BOARD) for _ in range(10)]
    assert {read.result().text for read in reads} == {"[ ] design"}
    assert client.call_tool("ship").text == "ship"
    assert client.server_info().server.revision == revision
    (initialize,) = server.seen("initialize")
    assert initialize.params["clientInfo"] == {"name": "editor", "version": "4.2"}
    assert server.methods.index("notifications/initialized") < server.methods.index("tools/call")
    assert META + "protocolVersion" not in server.expect("tools/call").params.get("_meta", {})


def test_a_server_that_offers_only_an_older_revision_is_spoken_to_in_it(scripted, transport):
    server = scripted(transport, revision="2025-06-18")
    server.once("*", refuse_version("2025-06-18"))
    assert server.client().call_tool("ship").text == "ship"


def test_a_server_from_the_future_is_unsupported(scripted, transport):
    server = scripted(transport, revision="2031-01-01")
    with fails(Status.UNSUPPORTED, "2031-01-01") as error:
        server.client().list_tools()
    assert not error.retryable


def test_an_initialize_answered_with_an_unknown_revision_is_unsupported(scripted, transport):
    with fails(Status.UNSUPPORTED, "2023-01-01"):
        scripted(transport, revision="2023-01-01").client().list_tools()


def test_a_refused_version_that_is_listed_as_supported_is_tried_once_more(http_server):
    http_server.once("*", refuse_version(CURRENT))
    client = http_server.client()
    assert client.list_tools().items == []
    http_server.on("*", refuse_version(CURRENT))
    with pytest.raises(McpError):
        client.list_prompts()
    assert http_server.methods == ["tools/list"] * 2 + ["prompts/list"] * 2


def test_if_initialize_fails_too_the_first_failure_is_reported(http_server):
    http_server.on("tools/list", lambda request: request.respond(400, b"first"))
    http_server.on("*", lambda request: request.respond(418, b"second"))
    with fails(Status.REJECTED) as error:
        http_server.client().list_tools()
    assert error.http_status == 400
    assert http_server.methods[:2] == ["tools/list", "initialize"]


def test_an_older_server_that_echoes_the_id_in_its_refusal_is_recognised(scripted):
    server = scripted("http", revision=OLDER)
    server.once(LISTEN, lambda request: request.refuse(-32601, "Method not found"))
    with fails(Status.UNSUPPORTED, "mcp_watch"):
        server.client().listen(BOARD)


def test_an_older_server_that_answers_with_an_empty_stream_is_recognised(scripted):
    server = scripted("http", revision=OLDER, stateless=True)
    server.once("*", lambda request: request.finish())
    assert server.client().list_tools().items == []


def test_an_older_command_that_ignores_discovery_is_initialized_after_a_while(scripted):
    server = scripted("stdio", revision=OLDER)
    server.hold(DISCOVER)
    assert server.client().call_tool("ship").text == "ship"
    assert len(server.processes) == 1


def test_an_older_command_that_discovery_kills_is_started_again(scripted):
    server = scripted("stdio", revision=OLDER)
    server.hold(DISCOVER)
    server.once("initialize", lambda request: request.drop())
    assert server.client().call_tool("ship").text == "ship"
    assert (len(server.processes), len(server.seen(DISCOVER))) == (2, 1)


@pytest.mark.parametrize("accepts_initialize", [False, True])
def test_a_current_command_that_is_slow_to_start_is_not_taken_for_an_older_one(stdio_server, accepts_initialize):
    stdio_server.hold_next(DISCOVER)
    stdio_server.hold("initialize")
    pending = stdio_server.client().start.listen(BOARD)
    discover, initialize = stdio_server.expect(DISCOVER), stdio_server.expect("initialize")
    stdio_server.serve(discover)
    if accepts_initialize:
        initialize.answer({"protocolVersion": OLDER, "capabilities": {}, "serverInfo": {"name": "s", "version": "1"}})
    else:
        stdio_server.serve(initialize)
    assert_live_and_empty(pending.result(), stdio_server)
    assert (stdio_server.expect(LISTEN).process is initialize.process) != accepts_initialize


def test_a_pinned_older_revision_is_not_probed_for(scripted, transport):
    server = scripted(transport, revision=OLDER)
    catch_up(server.client(revision="2025-03-26"))
    assert server.methods[0] == "initialize"
    assert server.requests[0].params["protocolVersion"] == "2025-03-26"


def test_a_pinned_current_revision_never_falls_back(scripted, transport):
    server = scripted(transport, revision=OLDER)
    with pytest.raises(McpError):
        server.client(revision=CURRENT).list_tools()
    assert "initialize" not in server.methods


@pytest.mark.parametrize("status", [404, 405])
def test_the_transport_of_2024_is_named(http_server, status):
    http_server.on("*", lambda request: request.respond(status))
    http_server.on("GET", lambda request: request.write(b"event: endpoint\ndata: /messages?session=1\n\n"))
    with fails(Status.UNSUPPORTED, "HTTP+SSE"):
        http_server.client().list_tools()
