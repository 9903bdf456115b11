"""Arguments that a tool marks with x-mcp-header also travel as Mcp-Param headers."""

import pytest

from support.abi import LogLevel, Status
from support.library import Client, fails
from support.servers import HttpServer
from support.waiting import wait_until

HEADER_MISMATCH = -32020


@pytest.fixture(scope="module")
def travel():
    with HttpServer("travel") as server:
        yield server


def marked(header, kind="string"):
    return {"type": kind, "x-mcp-header": header}


def offer(server, **properties_by_tool):
    tools = [{"name": n, "inputSchema": {"type": "object", "properties": p}} for n, p in properties_by_tool.items()]
    server.on("tools/list", lambda request: request.answer({"tools": tools, "ttlMs": 600_000, "cacheScope": "private"}))


def mirrored(request):
    headers = {name.lower(): value for name, value in request.headers.items()}
    return {name.removeprefix("mcp-param-"): value for name, value in headers.items() if name.startswith("mcp-param-")}


def refuse_as_mismatch(request):
    request.refuse(HEADER_MISMATCH, "Header mismatch", status=400)


def test_a_real_server_accepts_every_kind_of_value(travel):
    client = Client.http(travel.url)
    client.list_tools()
    for region in ("eu-west", "", "two words", " padded ", "東京", "line\r\nbreak", "\ttab", "=?base64?literal?="):
        arguments = {"region": region, "stops": -7, "scenic": True}
        assert client.call_tool("route", arguments).text == f"{region}|-7|True"


def test_a_real_server_accepts_a_tool_that_was_never_listed(travel):
    assert Client.http(travel.url).call_tool("route", {"region": "eu"}).text == "eu|0|False"


def test_a_call_made_with_mcp_request_has_the_headers_too(travel):
    result = Client.http(travel.url).request("tools/call", {"name": "route", "arguments": {"region": "eu"}})
    assert result.json["content"][0]["text"] == "eu|0|False"


def test_nested_values_are_mirrored_and_null_or_absent_ones_are_not(http_server):
    place = {"type": "object", "properties": {"zone": marked("Zone")}}
    offer(http_server, tool={"place": place, "none": marked("None"), "absent": marked("Absent"), "plain": {}})
    client = http_server.client()
    client.list_tools()
    client.call_tool("tool", {"place": {"zone": "b"}, "none": None, "plain": "x"})
    assert mirrored(http_server.expect("tools/call")) == {"zone": "b"}


def test_a_schema_that_changed_is_fetched_past_the_cache_and_the_call_retried(http_server):
    offer(http_server, tool={"region": marked("Old")})
    client = http_server.client()
    client.list_tools()

    offer(http_server, tool={"region": marked("New")})
    http_server.once("tools/call", refuse_as_mismatch)
    assert client.call_tool("tool", {"region": "eu"}).text == "tool"
    assert [mirrored(call) for call in http_server.seen("tools/call")] == [{"old": "eu"}, {"new": "eu"}]


def test_a_mark_that_was_removed_is_forgotten(http_server):
    client = http_server.client()
    for region in (marked("Region"), {"type": "string"}):
        offer(http_server, tool={"region": region})
        client.list_tools(bypass_cache=True)
    client.call_tool("tool", {"region": "eu"})
    assert mirrored(http_server.expect("tools/call")) == {}


def test_a_mismatch_that_stays_is_reported_after_one_retry_at_most(http_server):
    offer(http_server, tool={"region": marked("Region")})
    http_server.on("tools/call", refuse_as_mismatch)
    with fails(Status.REJECTED, "Header mismatch") as error:
        http_server.client().call_tool("tool", {"region": "eu"})
    assert error.rpc_code == HEADER_MISMATCH
    assert len(http_server.seen("tools/call")) <= 2


@pytest.mark.parametrize(
    "properties",
    [
        {"value": marked("Two Words")},
        {"value": marked(7)},
        {"value": marked("Score", "number")},
        {"one": marked("Same"), "two": marked("same")},
        {"value": {"type": "array", "items": marked("Item")}},
        {"value": {"anyOf": [marked("Branch")]}},
    ],
    ids=["not a token", "not a string", "a number", "twice", "under items", "under anyOf"],
)
def test_a_tool_with_an_invalid_mark_is_left_out_with_a_warning(http_server, properties):
    offer(http_server, broken=properties, sound={"region": marked("Region")})
    log = []
    assert http_server.client(on_log=lambda *line: log.append(line)).list_tools().names == ["sound"]
    wait_until(lambda: any(level == LogLevel.WARN and "broken" in line for level, line in log), "the warning")


def test_the_mark_as_a_name_or_as_data_is_no_mark(http_server):
    offer(http_server, tool={"x-mcp-header": {"type": "object", "default": {"x-mcp-header": "not a mark"}}})
    assert http_server.client().list_tools().names == ["tool"]


def test_over_stdio_the_marks_do_not_matter(stdio_server):
    offer(stdio_server, tool={"value": marked("Two Words")})
    assert stdio_server.client().list_tools().names == ["tool"]


def test_after_a_gateways_bare_400_the_next_call_has_its_headers(http_server):
    offer(http_server, tool={"region": marked("Region")})
    http_server.on("tools/call", lambda r: http_server.serve(r) if mirrored(r) else r.respond(400))
    client = http_server.client()
    with fails(Status.REJECTED):
        client.call_tool("tool", {"region": "eu"})
    assert len(http_server.seen("tools/call")) == 1
    assert client.call_tool("tool", {"region": "eu"}).text == "tool"
