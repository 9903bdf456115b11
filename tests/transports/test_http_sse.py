"""The HTTP+SSE transport of 2024. tests/watch/test_older_servers.py runs on it too."""

import pytest

from support.abi import Status
from support.library import Cancel, Client, fails
from support.steps import BOARD, NOTES, READ, assert_live_and_empty, synced_watch
from support.values import resynced
from support.waiting import wait_until


@pytest.fixture
def server(scripted):
    server = scripted("sse", revision="2024-11-05")
    server.resources = {BOARD: "board", NOTES: "notes"}
    return server


@pytest.mark.parametrize("options", [{}, {"revision": "2024-11-05"}])
def test_it_is_found_without_being_told(server, options):
    client = server.client(headers={"X-Team": "blue"}, **options)
    assert client.call_tool("ship").text == "ship"
    assert client.server_info().server.revision == "2024-11-05"
    (stream,) = server.sse.streams.values()
    assert {request.headers["X-Team"] for request in [stream, *server.requests]} == {"blue"}


def test_responses_find_their_requests_in_any_order(client, server):
    server.hold(READ)
    reads = [client.start.read(uri) for uri in (BOARD, NOTES)]
    for request in reversed([server.expect(READ), server.expect(READ)]):
        server.serve(request)
    assert [read.result().text for read in reads] == ["board", "notes"]


def test_giving_up_on_a_call_is_said_in_a_notification(client, server):
    server.hold(READ)
    cancel = Cancel()
    client.start.read(BOARD, cancel=cancel)
    read = server.expect(READ)
    cancel.fire()
    read.wait_cancelled()


def test_a_restart_gives_a_new_session_in_which_a_watch_goes_on(client, server):
    watch = synced_watch(client, BOARD)
    server.restart()
    assert resynced(BOARD) in watch.until_synced()
    assert_live_and_empty(watch, server)
    assert client.call_tool("ship").text == "ship"


def test_a_session_that_the_server_has_forgotten_is_replaced_although_its_stream_is_open(client, server):
    client.read(BOARD)
    (stream,) = server.sse.streams.values()
    stream.concluded = True
    assert client.call_tool("ship").text == "ship"
    assert len(server.seen("tools/call")) == 1


def test_closing_the_client_closes_the_stream(client, server):
    client.read(BOARD)
    client.close()
    (stream,) = server.sse.streams.values()
    wait_until(stream.cancelled.is_set)


@pytest.mark.parametrize("endpoint", ["{}/messages", "//{}/messages"])
def test_an_endpoint_on_another_origin_gets_nothing(server, scripted, endpoint):
    elsewhere = scripted("http")
    address = f"127.0.0.1:{elsewhere.port}"
    server.sse.endpoint = endpoint.format(address if endpoint.startswith("//") else f"http://{address}")
    with fails(Status.PROTOCOL, "another origin"):
        Client.http(server.url, headers={"X-Api-Key": "a-secret"}).list_tools()
    assert elsewhere.connection_count == 0


# A reverse proxy that serves the stream under a prefix often has no route for the endpoint.
def test_the_failure_of_the_endpoint_is_reported_and_not_that_of_the_other_transports(server):
    receive = server.sse.receive
    server.sse.receive = lambda request, dispatch: (
        receive(request, dispatch) if request.path == "/mcp" else request.respond(404, b"no route for the endpoint")
    )
    with fails(Status.REJECTED, "no route for the endpoint"):
        server.client().list_tools()
