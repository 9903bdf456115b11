"""Each request goes out as the protocol has it, and its result comes back as C structs."""

import base64
import random

import pytest

from support.abi import NULL, Status, c_text, call_for, lib, text_of
from support.scripted import CURRENT, META
from support.steps import BOARD, READ, assert_live_and_empty, numbered
from support.waiting import PATIENCE_MS, in_background

PNG = b"\x89PNG\r\n\x1a\n\0\0\xff"


def in_base64(data):
    return base64.b64encode(data).decode()


def test_a_read_gives_text_and_decoded_blobs(client, server):
    contents = [
        {"uri": BOARD, "mimeType": "text/plain", "text": "[ ] 設計\n"},
        {"uri": f"{BOARD}.png", "mimeType": "image/png", "blob": in_base64(PNG)},
        {"uri": f"{BOARD}/empty", "text": ""},
    ]
    server.answers(READ, {"contents": contents})
    assert [(i.uri, i.mime_type, i.is_text, i.data) for i in client.read(BOARD).items] == [
        (BOARD, "text/plain", True, "[ ] 設計\n".encode()),
        (f"{BOARD}.png", "image/png", False, PNG),
        (f"{BOARD}/empty", None, True, b""),
    ]
    assert server.expect(READ).params["uri"] == BOARD


def test_a_blob_of_50_megabytes_on_one_line_is_decoded(client, server):
    blob = random.Random(1).randbytes(50_000_000)

    def answer_in_the_stream(request):
        request.send(request.result({"contents": [{"uri": BOARD, "blob": in_base64(blob)}]}))

    server.on(READ, answer_in_the_stream)
    arrived_whole = client.read(BOARD).items[0].data == blob
    assert arrived_whole


def test_a_tool_gets_its_arguments_and_gives_its_content_blocks(client, server):
    content = [
        {"type": "text", "text": "done"},
        {"type": "image", "mimeType": "image/png", "data": in_base64(PNG)},
        {"type": "resource_link", "uri": BOARD, "name": "sprint"},
        {"type": "resource", "resource": {"uri": BOARD, "mimeType": "text/plain", "text": "[x] ship"}},
        {"type": "hologram", "depth": 3},
    ]
    server.answers("tools/call", {"content": content})
    result = client.call_tool("complete_task", {"task": "ship"})
    assert [(i.kind, i.uri, i.mime_type, i.data) for i in result.items] == [
        ("text", None, None, b"done"),
        ("image", None, "image/png", PNG),
        ("resource_link", BOARD, None, None),
        ("resource", BOARD, "text/plain", b"[x] ship"),
        ("hologram", None, None, None),
    ]
    assert not result.is_error
    params = server.expect("tools/call").params
    assert (params["name"], params["arguments"]) == ("complete_task", {"task": "ship"})


def test_a_tool_that_reports_failure_is_a_result(client, server):
    server.answers("tools/call", {"content": [{"type": "text", "text": "No such task"}], "isError": True})
    result = client.call_tool("complete_task")
    assert (result.is_error, result.text) == (True, "No such task")


def test_arguments_keep_their_numbers_and_may_span_lines(client, server):
    client.call_tool("add", '{\r\n  "big": 123456789012345678901234567890,\n  "text": "a\\nb"\n}\n')
    assert server.expect("tools/call").params["arguments"] == {"big": 123456789012345678901234567890, "text": "a\nb"}


def test_a_prompt_gives_its_messages_with_their_roles(client, server):
    said = [("user", "What is left?"), ("assistant", "Shipping.")]
    server.answers("prompts/get", {"messages": [{"role": r, "content": {"type": "text", "text": t}} for r, t in said]})
    assert [(item.role, item.text) for item in client.get_prompt("standup", {"day": "1"}).items] == said
    params = server.expect("prompts/get").params
    assert (params["name"], params["arguments"]) == ("standup", {"day": "1"})


def test_any_other_method_goes_through_request_and_gives_all_the_server_said(client, server):
    answer = {"resultType": "complete", "completion": {"values": ["ship"], "total": 2**70}}
    server.answers("completion/complete", answer)
    assert client.request("completion/complete", {"argument": "s", "_meta": {"trace": "t"}}).json == answer
    params = server.expect("completion/complete").params
    assert (params["argument"], params["_meta"]["trace"]) == ("s", "t")
    assert params["_meta"][META + "protocolVersion"] == CURRENT


def test_every_request_says_who_is_asking_and_in_which_revision(server):
    client = server.client(name="editor", version="4.2")
    client.list_tools()
    client.listen(BOARD)
    assert len(server.requests) >= 2
    for request in server.requests:
        assert request.params["_meta"] == {
            META + "protocolVersion": CURRENT,
            META + "clientInfo": {"name": "editor", "version": "4.2"},
            META + "clientCapabilities": {},
        }


def test_requests_from_many_threads_run_beside_a_stream_and_may_finish_in_any_order(client, server):
    sub = client.listen(BOARD)
    server.resources = {uri: f"text of {uri}" for uri in numbered(30)}
    server.hold(READ)
    reads = {uri: in_background(client.read, uri) for uri in server.resources}
    waiting = [server.expect(READ) for _ in reads]
    assert_live_and_empty(sub, server)
    for request in reversed(waiting):
        server.serve(request)
    assert {uri: read.result().text for uri, read in reads.items()} == server.resources


@pytest.mark.parametrize("respell", [float, str])
def test_an_answer_whose_id_is_a_float_or_a_string_matches(client, server, respell):
    server.on(
        READ, lambda r: r.conclude({**r.result({"contents": [{"uri": BOARD, "text": "a"}]}), "id": respell(r.id)})
    )
    assert client.read(BOARD).text == "a"


def test_a_result_outlives_its_client_and_a_retained_one_its_original(client, server):
    server.resources[BOARD] = "[ ] design"
    result = call_for(lib.mcp_read_resource, client.handle, c_text(BOARD), NULL)
    retained = lib.mcp_result_retain(result)
    lib.mcp_result_free(result)
    assert lib.mcp_shutdown(PATIENCE_MS) == Status.OK
    assert text_of(retained.items[0].data) == "[ ] design", "the data is followed by a NUL"
    lib.mcp_result_free(retained)


def test_members_of_other_results_mean_nothing_in_a_tools_result(client, server):
    server.answers("tools/call", {"content": [{"type": "text", "text": "done"}], "contents": "x", "nextCursor": 5})
    assert client.call_tool("complete_task").text == "done"
