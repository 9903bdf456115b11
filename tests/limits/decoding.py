"""Messages that are well under the size limit, and made so that decoding them could cost far more than their size."""

import pytest

from support.abi import Status
from support.footprint import MIB, capped
from support.library import fails
from support.scripted import encode, notification
from support.steps import BOARD, LISTEN, OLDER, READ, assert_live_and_empty, catch_up, drain, listening, numbered

MARK = "x-mcp-header"


def repeated(element, count):
    return b"[%b]" % b",".join([element] * count)


def answer_with(server, method, members):
    """`members(request)` gives the bytes that follow the id."""
    server.on(
        method, lambda request: request.conclude(b'{"jsonrpc":"2.0","id":%d,%b}' % (request.id, members(request)))
    )


CALLS = {
    "contents": (READ, b"{}", lambda client: client.read(BOARD)),
    "content": ("tools/call", b"{}", lambda client: client.call_tool("t")),
    "messages": ("prompts/get", b'{"content":{}}', lambda client: client.get_prompt("p")),
    "resources": ("resources/list", b"{}", lambda client: client.list_resources()),
}


@pytest.mark.parametrize("member", CALLS)
def test_millions_of_empty_entries_are_refused(http_server, member):
    method, entry, ask = CALLS[member]
    result = b'"result":{"%b":%b}' % (member.encode(), repeated(entry, 3_000_000))
    answer_with(http_server, method, lambda _: result)
    with capped(mib=320), fails(Status.LIMIT, "entries"):
        ask(http_server.client())


def test_millions_of_empty_entries_are_refused_when_they_are_spread_over_pages(http_server):
    page = b'"result":{"prompts":%b,"nextCursor":"%%d"}' % repeated(b"{}", 20_000)
    answer_with(http_server, "prompts/list", lambda request: page % request.id)
    with capped(mib=320), fails(Status.LIMIT, "entries"):
        http_server.client().list_prompts()


def test_resources_embedded_in_each_other_do_not_overflow_the_stack(http_server):
    result = b'"result":{"content":[%b{}%b]}' % (b'{"resource":' * 100_000, b"}" * 100_000)
    answer_with(http_server, "tools/call", lambda _: result)
    with capped(mib=16), fails(Status.PROTOCOL, "recursion limit"):
        http_server.client().call_tool("t")


def test_an_errors_data_of_many_small_objects_is_left_out(http_server):
    refusal = b'"error":{"code":1,"message":"no","data":%b}' % repeated(b'{"":0}', 500_000)
    answer_with(http_server, READ, lambda _: refusal)
    with capped(mib=32), fails(Status.REJECTED, "no") as error:
        http_server.client().read(BOARD)
    assert error.data is None


def test_an_older_servers_capabilities_of_many_small_objects_are_passed_over(scripted):
    server = scripted("http", revision=OLDER, stateless=True)
    capabilities = b'{"experimental":{"x":%b}}' % repeated(b'{"":0}', 500_000)
    result = b'"result":{"protocolVersion":"%b","capabilities":%b}' % (OLDER.encode(), capabilities)
    answer_with(server, "initialize", lambda _: result)
    with capped(mib=32):
        assert server.client().call_tool("t").text == "t"


def marked(count):
    return {str(number): {"type": "string", MARK: f"h{number}"} for number in range(count)}


SCHEMAS = {
    "many small objects": lambda: {"title": MARK, "default": [{"": 0}] * 400_000},
    "many marks": lambda: {"properties": marked(100_000)},
    "marks under a long name": lambda: {"properties": {"p" * 150_000: {"properties": marked(1500)}}},
    "properties under a long name": lambda: {
        "title": MARK,
        "properties": {"p" * 4_000_000: {"properties": dict.fromkeys(range(200_000), 0)}},
    },
}


@pytest.mark.parametrize("schema", SCHEMAS.values(), ids=SCHEMAS)
def test_a_tool_whose_marks_would_be_costly_to_find_is_left_out(http_server, schema):
    result = b'"result":%b' % encode({"tools": [{"name": "costly", "inputSchema": schema()}, {"name": "plain"}]})
    answer_with(http_server, "tools/list", lambda _: result)
    with capped(mib=64, cpu_s=5):
        assert http_server.client().list_tools().names == ["plain"]


def test_padding_around_a_result_is_not_kept_in_the_cache(http_server):
    answer_with(http_server, READ, lambda _: b'"result":{"contents":[],"ttlMs":3600000}' + b" " * MIB)
    client = http_server.client()
    with capped(mib=24):
        for uri in numbered(100) * 2:
            client.read(uri)
    assert len(http_server.seen(READ)) == 100


def test_padding_around_a_page_is_not_kept_with_the_list(http_server):
    def page(request):
        cursor = str(request.id) if len(http_server.seen("prompts/list")) < 100 else None
        return b'"result":%b' % encode({"prompts": [{"name": "p"}], "nextCursor": cursor}) + b" " * MIB

    answer_with(http_server, "prompts/list", page)
    with capped(mib=24):
        assert len(http_server.client().list_prompts().items) == 100


def test_a_long_unreadable_message_is_not_quoted_whole_to_each_subscription_on_the_pipe(stdio_server):
    message = {**notification("resources/updated"), "params": "x" * MIB}
    client = stdio_server.client()
    subs = [client.listen(BOARD) for _ in range(200)]
    with capped(mib=32):
        stdio_server.expect(LISTEN).send(message)
        assert {drain(sub)[1].status for sub in subs} == {Status.LOST}


def test_a_long_array_on_stdout_is_skipped_like_other_junk(stdio_server):
    client, junk = stdio_server.client(), repeated(b"0", 4_000_000)
    sub, stream = listening(client, stdio_server, BOARD)
    with capped(mib=96):
        stream.send(junk)
        catch_up(client)
    assert_live_and_empty(sub, stdio_server)
