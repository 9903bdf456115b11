"""The four lists come whole, however the server pages them."""

import itertools

import pytest

from support.abi import Status
from support.library import Client, fails
from support.scripted import CURRENT
from support.steps import OLDER

LISTS = [
    (Client.list_tools, "tools/list", "tools"),
    (Client.list_prompts, "prompts/list", "prompts"),
    (Client.list_resources, "resources/list", "resources"),
    (Client.list_resource_templates, "resources/templates/list", "resourceTemplates"),
]


def serve_pages(server, method, key, pages):
    """`pages` maps a cursor to the names on its page and the next cursor."""

    def answer(request):
        names, following = pages[request.params.get("cursor")]
        entries = [{"name": name, "inputSchema": {"type": "object"}} for name in names]
        request.answer({key: entries} | ({} if following is None else {"nextCursor": following}))

    server.on(method, answer)


@pytest.mark.parametrize(("fetch", "method", "key"), LISTS, ids=[key for *_, key in LISTS])
def test_all_pages_are_read_past_an_empty_page_and_an_empty_cursor(client, server, fetch, method, key):
    serve_pages(server, method, key, {None: ("ab", "2"), "2": ("", ""), "": ("c", "次"), "次": ("d", None)})
    result = fetch(client)
    assert result.names == list("abcd")
    assert [entry["name"] for entry in result.json[key]] == list("abcd")
    assert "nextCursor" not in result.json


def test_a_null_cursor_ends_the_list(client, server):
    server.answers("prompts/list", {"prompts": [{"name": "standup"}], "nextCursor": None})
    assert client.list_prompts().names == ["standup"]


def test_a_cursor_that_repeats_is_an_error_that_names_it(client, server):
    pages = {None: ("a", "page-x"), "page-x": ("b", "page-y"), "page-y": ("c", "page-x")}
    serve_pages(server, "tools/list", "tools", pages)
    with fails(Status.PROTOCOL, "page-x"):
        client.list_tools()


def test_a_list_whose_cursors_never_end_is_refused(stdio_server):
    cursors = map(str, itertools.count())
    stdio_server.on("prompts/list", lambda request: request.answer({"prompts": [], "nextCursor": next(cursors)}))
    with fails(Status.LIMIT, "max_message_bytes"):
        stdio_server.client(max_message_bytes=4096).list_prompts()


def refuse_the_cursor(server):
    server.once("resources/list", lambda request: request.answer({"resources": [{"name": "a"}], "nextCursor": "2"}))
    server.once("resources/list", lambda request: request.refuse(-32602, "Invalid cursor"))


def test_a_list_starts_again_when_its_cursor_has_gone_stale(client, server):
    refuse_the_cursor(server)
    serve_pages(server, "resources/list", "resources", {None: (["new", "a"], "3"), "3": (["b"], None)})
    assert client.list_resources().names == ["new", "a", "b"]


def test_a_second_failure_on_a_later_page_fails_the_whole_list(client, server):
    refuse_the_cursor(server)
    refuse_the_cursor(server)
    with fails(Status.REJECTED, "Invalid cursor"):
        client.list_resources()


@pytest.mark.parametrize("revision", [CURRENT, OLDER])
@pytest.mark.parametrize("pages", [{None: (["a", "b"], "")}, {None: (["a"], "2"), "2": (["b"], "")}], ids=["1", "2"])
def test_a_server_that_means_the_end_by_an_empty_cursor_gives_each_entry_once(scripted, transport, revision, pages):
    server = scripted(transport, revision=revision)
    serve_pages(server, "tools/list", "tools", {**pages, "": pages[None]})
    assert server.client().list_tools().names == ["a", "b"]


def test_a_tool_has_its_words_and_its_schema(client, server):
    schema = {"type": "object", "properties": {"task": {"type": "string"}}}
    server.answers(
        "tools/list", {"tools": [{"name": "t", "title": "T", "description": "Ticks", "inputSchema": schema}]}
    )
    (tool,) = client.list_tools().items
    assert (tool.name, tool.title, tool.description, tool.schema) == ("t", "T", "Ticks", schema)
    assert (tool.uri, tool.data) == (None, None)


def test_a_prompt_has_its_arguments(client, server):
    arguments = [{"name": "day", "required": True}]
    server.answers("prompts/list", {"prompts": [{"name": "standup", "arguments": arguments}]})
    assert client.list_prompts().items[0].schema == arguments


def test_a_resource_has_its_uri_and_a_template_its_pattern(client, server):
    server.answers("resources/list", {"resources": [{"name": "r", "uri": "a://b", "mimeType": "text/css", "size": 9}]})
    server.answers("resources/templates/list", {"resourceTemplates": [{"name": "t", "uriTemplate": "a://{b}"}]})
    assert [(item.uri, item.mime_type) for item in client.list_resources().items] == [("a://b", "text/css")]
    assert [item.uri for item in client.list_resource_templates().items] == ["a://{b}"]
