"""A request that fails has the status that fits, and is never sent a second time if it may have had an effect."""

import pytest

from support.abi import Status
from support.library import fails
from support.scripted import CURRENT
from support.steps import BOARD, OLDER, READ, catch_up

NOT_A_RESULT = {
    "a number": 7,
    "contents that are no list": {"contents": "text"},
    "a blob that is not base64": {"contents": [{"uri": BOARD, "blob": "@@@"}]},
    "a NUL in a URI": {"contents": [{"uri": "board://\0sprint", "text": ""}]},
}


def test_a_refusal_keeps_the_servers_code_words_and_data(client, server):
    server.on("tools/call", lambda request: request.refuse(-32602, "Unknown tool: shp", ["ship"]))
    with fails(Status.REJECTED, "Unknown tool: shp") as error:
        client.call_tool("shp")
    assert (error.rpc_code, error.data, error.retryable) == (-32602, ["ship"], False)


@pytest.mark.parametrize(("revision", "code"), [(CURRENT, -32602), (OLDER, -32002)])
def test_a_resource_that_does_not_exist_is_not_found(scripted, transport, revision, code):
    with fails(Status.NOT_FOUND) as error:
        scripted(transport, revision=revision).client().read(BOARD)
    assert (error.rpc_code, error.retryable) == (code, False)


@pytest.mark.parametrize("result", NOT_A_RESULT.values(), ids=NOT_A_RESULT)
def test_an_answer_of_the_wrong_shape_is_a_protocol_error(client, server, result):
    server.answers(READ, result)
    with fails(Status.PROTOCOL):
        client.read(BOARD)


@pytest.mark.parametrize("revision", [CURRENT, OLDER])
@pytest.mark.parametrize("first_call", [True, False])
def test_a_tool_call_whose_connection_drops_is_lost_and_not_sent_again(scripted, transport, revision, first_call):
    server = scripted(transport, revision=revision)
    client = server.client(revision=revision) if first_call and revision == OLDER else server.client()
    if not first_call:
        catch_up(client)
    server.once("tools/call", lambda request: request.drop())
    with fails(Status.LOST):
        client.call_tool("ship")
    catch_up(client)
    assert len(server.seen("tools/call")) == 1


def test_an_answer_over_the_size_limit_is_refused_and_the_client_goes_on(server):
    client = server.client(max_message_bytes=4096)
    server.resources[BOARD] = "x" * 4096
    with fails(Status.LIMIT, "max_message_bytes") as error:
        client.read(BOARD)
    assert not error.retryable
    server.resources[BOARD] = "x" * 3800
    assert len(client.read(BOARD).text) == 3800


def test_a_line_that_never_ends_is_refused_at_the_limit(server):
    server.on(READ, lambda request: request.write(request.frame(b"x" * 5000).rstrip()))
    with fails(Status.LIMIT, "max_message_bytes"):
        server.client(max_message_bytes=4096).read(BOARD)


def test_deeply_nested_json_does_not_overflow_the_stack(client, server):
    nested = b"[" * 200_000 + b"]" * 200_000
    answer = b'{"jsonrpc":"2.0","id":%d,"result":{"contents":[%b]}}'
    server.on(READ, lambda request: request.conclude(answer % (request.id, nested)))
    with fails(Status.PROTOCOL):
        client.read(BOARD)


def test_an_errors_data_stays_json_when_a_headers_value_is_hidden_in_it(http_server):
    http_server.on("tools/call", lambda request: request.refuse(-32602, "No such tenant", {"tenant": 12345678}))
    with fails(Status.REJECTED) as error:
        http_server.client(headers={"X-Tenant": "12345678"}).call_tool("ship")
    assert "12345678" not in str(error.data)


def test_a_nul_in_text_is_kept(client, server):
    server.resources[BOARD] = "before\0after"
    assert client.read(BOARD).items[0].data == b"before\0after"


def test_a_nul_in_prose_shows_as_a_replacement_character(client, server):
    server.answers("prompts/list", {"prompts": [{"name": "p", "description": "before\0after"}]})
    assert client.list_prompts().items[0].description == "before\ufffdafter"
    server.on(READ, lambda request: request.refuse(-32603, "before\0after"))
    with fails(Status.REJECTED, "before\ufffdafter"):
        client.read(BOARD)


def test_a_nul_in_a_name_is_a_protocol_error(client, server):
    server.prompts = ["stand\0up"]
    with fails(Status.PROTOCOL, "NUL"):
        client.list_prompts()
