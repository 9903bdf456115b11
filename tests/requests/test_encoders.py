"""Base64, text and JSON are taken as real encoders write them."""

import base64
import json
import random

import pytest

from support.abi import Status
from support.library import fails
from support.scripted import encode, notification
from support.steps import BOARD, LISTEN, NOTES, OLDER, READ, assert_live_and_empty, listening, synced_watch
from support.values import TOOLS_CHANGED

BLOB = random.Random(1).randbytes(1000)
PLAIN = base64.b64encode(BLOB)
ENCODINGS = {
    "a line break every 76 characters": base64.encodebytes(BLOB).replace(b"\n", rb"\n"),
    "CRLF": base64.encodebytes(BLOB).replace(b"\n", rb"\r\n"),
    "no padding": PLAIN.rstrip(b"="),
    "the alphabet for URLs": base64.urlsafe_b64encode(BLOB),
    "PHP's escaped slashes": PLAIN.replace(b"/", rb"\/"),
    ".NET's escaped plus signs": PLAIN.replace(b"+", rb"\u002B"),
    "Gson's escaped padding": PLAIN.replace(b"=", rb"\u003d"),
}
BROKEN_TEXTS = {"Latin-1": b"\xe9", "a cut character": b"\xe8\xaa", "a high half": rb"\ud83d", "a low half": rb"\udce9"}


def answer_with(server, method, result, filling):
    """`filling` goes in place of each @ as it is."""
    server.on(method, lambda request: request.conclude(encode(request.result(result)).replace(b"@", filling)))


@pytest.mark.parametrize("encoded", ENCODINGS.values(), ids=ENCODINGS)
def test_base64_is_decoded_however_it_is_written(http_server, encoded):
    answer_with(http_server, READ, {"contents": [{"blob": "@"}]}, encoded)
    answer_with(http_server, "tools/call", {"content": [{"data": "@", "type": "image"}]}, encoded)
    client = http_server.client()
    assert client.call_tool("draw").items[0].data == BLOB
    result = client.read(BOARD)
    assert (result.items[0].data, result.json) == (BLOB, {"contents": [{"blob": PLAIN.decode()}]})


@pytest.mark.parametrize("length", [1, 300_000])
@pytest.mark.parametrize("broken", BROKEN_TEXTS.values(), ids=BROKEN_TEXTS)
def test_a_broken_character_in_a_text_costs_that_character(client, server, broken, length):
    sub = client.listen(BOARD)
    answer_with(server, READ, {"contents": [{"uri": BOARD, "text": "語" * length + "@!"}]}, broken)
    (item,) = client.read(BOARD).items
    assert (item.uri, item.text[length - 1 :]) == (BOARD, "語\ufffd!")
    assert_live_and_empty(sub, server)


@pytest.mark.parametrize("broken", BROKEN_TEXTS.values(), ids=BROKEN_TEXTS)
def test_a_broken_uri_is_left_out_and_never_altered(http_server, broken):
    resources = [{"uri": "file:///caf@", "name": "caf@"}, {"uri": NOTES}]
    answer_with(http_server, "resources/list", {"resources": resources}, broken)
    items = http_server.client().list_resources().items
    assert [(item.uri, item.name) for item in items] == [(None, "caf\ufffd"), (NOTES, None)]


@pytest.mark.parametrize("broken", BROKEN_TEXTS.values(), ids=BROKEN_TEXTS)
def test_a_broken_character_in_a_refusal_costs_that_character(http_server, broken):
    http_server.on(READ, lambda request: request.conclude(encode(request.error(1, "caf@!")).replace(b"@", broken)))
    with fails(Status.REJECTED, "caf\ufffd!"):
        http_server.client().read(BOARD)


def test_a_replacement_character_that_a_uri_really_has_is_kept(http_server):
    http_server.resources["a://\ufffd"] = "text"
    assert http_server.client().read("a://\ufffd").items[0].uri == "a://\ufffd"


def test_phps_empty_params_are_an_event_and_cost_the_call_beside_it_nothing(scripted, transport):
    server = scripted(transport, revision=OLDER)
    client = server.client()
    watch = synced_watch(client, tools=True)

    def notify_and_answer(request):
        request.send({**notification("tools/list_changed"), "params": []})
        request.answer({"content": [{"type": "text", "text": "done", "annotations": []}], "_meta": []})

    server.on("tools/call", notify_and_answer)
    assert client.call_tool("add_tool").text == "done"
    assert watch.next() == TOOLS_CHANGED


def test_phps_empty_objects_are_taken_in_results_and_acknowledgements(client, server):
    server.answers("tools/call", [])
    assert client.call_tool("quiet").items == []
    server.once(LISTEN, lambda request: request.acknowledge([]))
    assert not client.listen(BOARD).honored().uris


def test_a_byte_order_mark_may_open_any_message(client, server):
    sub, stream = listening(client, server, BOARD)
    stream.send(b"\xef\xbb\xbf" + encode(stream.update(BOARD)))
    assert sub.next().uri == BOARD
    server.on(READ, lambda r: r.conclude(b"\xef\xbb\xbf" + encode(r.result({"contents": [{"text": "a"}]}))))
    assert client.read(BOARD).text == "a"


@pytest.mark.parametrize("layout", [{}, {"ensure_ascii": False, "indent": 2}])
def test_long_values_are_in_the_json_although_only_their_fields_are_kept(http_server, layout):
    text = 'a "quoted" 語 \\ \0 🙂\n' * 100
    content = [{"type": "text", "text": text}, {"type": "resource", "resource": {"blob": PLAIN.decode()}}, {"text": ""}]
    sent = {"structuredContent": {"text": text}, "content": content, "_meta": {"a": 1}}
    http_server.on("tools/call", lambda request: request.conclude(json.dumps(request.result(sent), **layout).encode()))
    result = http_server.client().call_tool("report")
    assert [item.data for item in result.items] == [text.encode(), BLOB, b""]
    assert (result.structured, result.json) == ({"text": text}, sent)
