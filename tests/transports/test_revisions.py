"""Finding out which revision a server speaks."""

import pytest

from support.abi import McpError, Status
from support.library import fails
from support.scripted import CURRENT, META
from support.steps import BOARD, HASTY, LISTEN, OLDER, READ, assert_live_and_empty, catch_up, synced_watch
from support.values import OFFLINE, items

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
    http_server.once("tools/list", refuse_version(CURRENT))
    client = http_server.client()
    assert client.list_tools().items == []
    http_server.on("prompts/list", refuse_version(CURRENT))
    with fails(Status.REJECTED):
        client.list_prompts()
    assert (len(http_server.seen("tools/list")), len(http_server.seen("prompts/list"))) == (2, 2)


def test_if_initialize_fails_too_the_first_failure_is_reported(http_server):
    http_server.on(DISCOVER, lambda request: request.respond(400, b"first"))
    http_server.on("*", lambda request: request.respond(418, b"second"))
    with fails(Status.REJECTED) as error:
        http_server.client().list_tools()
    assert error.http_status == 400
    assert http_server.methods == [DISCOVER, "initialize", "GET"]


@pytest.mark.parametrize("fault", [lambda request: request.respond(503), lambda request: request.drop()])
def test_a_passing_fault_of_initialize_says_more_than_a_bare_refusal_of_discovery(scripted, fault):
    server = scripted("http", revision=OLDER)
    server.on(DISCOVER, lambda request: request.respond(400))
    server.on("initialize", fault)
    with pytest.raises(McpError) as caught:
        server.client().list_tools()
    assert caught.value.retryable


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


def test_over_http_nothing_with_an_effect_is_sent_before_the_revision_is_known(scripted):
    server = scripted("http", revision=OLDER)
    # As supergateway does, it would serve a modern request, though not in a session.
    server.on("tools/call", lambda request: request.answer({"content": []}))
    server.client().call_tool("count")
    assert server.methods == [DISCOVER, "initialize", "notifications/initialized", "tools/call"]


def test_a_listen_goes_first_and_spares_later_requests_the_handshake(http_server):
    client = http_server.client()
    client.listen(BOARD)
    client.call_tool("ship")
    assert http_server.methods == [LISTEN, "tools/call"]


def test_many_watches_that_start_together_try_the_modern_way_once(scripted):
    server = scripted("http", revision=OLDER)
    server.hold_next(LISTEN)
    client = server.client()
    watches = [client.watch(f"asset://{number}") for number in range(20)]
    server.serve(server.expect(LISTEN))
    for watch in watches:
        watch.until_synced()
    assert len(server.seen("initialize")) == 1
    assert len(server.seen(LISTEN)) <= 2


UNKNOWN_METHOD = {
    "400 and -32602, as mcp-lite": lambda request: request.refuse(-32602, "Invalid params", status=400),
    "500, as the Java SDK": lambda request: request.respond(500, b"Missing handler"),
    "200 and -32602, as Python SDK 1.9": lambda request: request.refuse(-32602, "Invalid request parameters"),
    "an empty result": lambda request: request.answer({}),
    "202": lambda request: request.accept(),
    "a dropped connection": lambda request: request.drop(),
    "503": lambda request: request.respond(503),
    "silence": lambda request: None,
}


@pytest.mark.parametrize("refuse", UNKNOWN_METHOD.values(), ids=UNKNOWN_METHOD)
def test_however_an_older_server_takes_an_unknown_method_it_is_read_and_watched(scripted, refuse):
    server = scripted("http", revision=OLDER, stateless=True)
    server.resources[BOARD] = "first"
    server.on(DISCOVER, refuse)
    server.on(LISTEN, refuse)
    watch = server.client().watch(BOARD, **HASTY)
    assert OFFLINE not in watch.until_synced()
    assert watch.polled() == items(BOARD)
    assert server.client().read(BOARD).text == "first"


def of_both_eras(server):
    """Makes a current server take `initialize` and the requests of its session too."""
    result = {"protocolVersion": OLDER, "capabilities": {}, "serverInfo": {"name": "both", "version": "1"}}
    server.answers("initialize", result)
    server.on("prompts/list", lambda request: request.answer({"prompts": []}))


@pytest.mark.parametrize("count", [1, 2])
def test_a_gateways_bare_404_does_not_make_a_server_of_both_eras_unsupported(http_server, count):
    of_both_eras(http_server)
    for _ in range(count):
        http_server.once("*", lambda request: request.respond(404))
    client = http_server.client()
    with fails(Status.REJECTED) as error:
        client.listen(BOARD)
    assert error.retryable
    assert_live_and_empty(client.listen(BOARD), http_server)


def test_a_server_of_both_eras_that_was_taken_for_an_older_one_is_listened_to_all_the_same(http_server):
    of_both_eras(http_server)
    http_server.once(DISCOVER, lambda request: request.refuse(-32603, "Not ready yet"))
    client = http_server.client()
    assert client.server_info().server.revision == OLDER
    assert_live_and_empty(client.listen(BOARD), http_server)
    assert client.server_info().server.revision == CURRENT


def test_a_refused_initialize_is_tried_with_a_revision_that_the_refusal_lists(scripted, transport):
    server = scripted(transport, revision=OLDER)
    server.once("initialize", lambda request: request.refuse(-32602, "No", {"supported": ["2025-03-26", "1999"]}))
    assert server.client().server_info().server.revision == "2025-03-26"


@pytest.mark.parametrize("data", [None, {"supported": [OLDER]}])
def test_the_refusal_of_initialize_is_reported_and_is_never_not_found(scripted, transport, data):
    server = scripted(transport, revision=OLDER)
    server.on("initialize", lambda request: request.refuse(-32602, "This client is not welcome", data))
    with pytest.raises(McpError, match="not welcome") as caught:
        server.client().read(BOARD)
    assert caught.value.status == (Status.UNSUPPORTED if data else Status.REJECTED)
    assert server.seen(READ) == []


def test_a_server_that_knows_no_handshake_gets_the_request_once_as_a_current_one(http_server):
    for method in (DISCOVER, "initialize"):
        http_server.on(method, lambda request: request.refuse(-32601, "Method not found", status=404))
    client = http_server.client()
    assert [client.call_tool(name).text for name in ("one", "two")] == ["one", "two"]
    assert http_server.methods == [DISCOVER, "initialize", "tools/call", "tools/call"]


def test_a_command_that_exits_on_discovery_without_a_word_is_started_again_as_an_older_one(scripted):
    server = scripted("stdio", revision=OLDER)
    server.on(DISCOVER, lambda request: request.drop())
    assert server.client().call_tool("ship").text == "ship"
    assert len(server.processes) == 2


def test_a_server_that_is_rolled_back_is_noticed_whatever_it_refuses_with(http_server):
    http_server.resources[BOARD] = "first"
    client = http_server.client()
    watch = synced_watch(client, tools=True)
    watch.close()
    http_server.revision = OLDER

    def as_mcp_lite(request):
        if META + "protocolVersion" in request.params.get("_meta", {}):
            request.refuse(-32602, "Invalid params", status=400)
        else:
            http_server.serve(request)

    http_server.on("*", as_mcp_lite)
    assert client.read(BOARD).text == "first"
