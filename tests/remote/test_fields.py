"""What a host needs of a result is in a field, so that it takes no JSON parser to find."""

import pytest

from mcp_listen import Ref
from support.abi import Status
from support.deployments import against, over_both
from support.library import expand_template, fails

GUIDE = "guide://{country}/{city}"


@against(*over_both("travel"))
def test_a_tool_has_its_output_schema_hints_and_structured_result(real):
    client = real.client()
    tools = {tool.name: tool for tool in client.list_tools().items}
    assert set(tools["fare"].output_schema["required"]) == {"city", "euros"}
    assert hints(tools["fare"]) == {"read_only", "idempotent"}
    assert hints(tools["book"]) == {"destructive", "open_world"}
    assert client.call_tool("fare", {"city": "京都"}).structured == {"city": "京都", "euros": 120}

    (index,) = client.list_resources().items
    assert (index.last_modified, index.resource_size, hints(index)) == ("2026-01-12T15:00:58Z", -1, set())


@against(*over_both("travel"))
def test_a_template_is_completed_expanded_and_read(real):
    client = real.client()
    (template,) = client.list_resource_templates().items
    cities = client.complete(Ref.TEMPLATE, template.uri, "city", "Ky", {"country": "Japan"})
    assert (cities.items[0].text, len(cities.items), cities.has_more) == ("Ky0 in Japan", 100, True)
    assert client.start.complete(Ref.PROMPT, "plan", "city", None).result().items[0].text == "0 in ref/prompt"
    uri = expand_template(template.uri, {"country": "Portugal", "city": "São Brás"})
    assert client.read(uri).text == "São Brás is in Portugal"


@pytest.mark.parametrize(
    ("completion", "expected"),
    [
        ({"values": ["a"], "total": 7}, (1, 7, True)),
        ({"values": ["a"], "total": 1.0}, (1, 1, False)),
        ({"values": None, "hasMore": True}, (0, -1, True)),
    ],
)
def test_a_completion_tells_of_the_values_that_it_leaves_out(http_server, completion, expected):
    http_server.answers("completion/complete", {"completion": completion})
    result = http_server.client().complete(Ref.PROMPT, "p", "a", "")
    assert (len(result.items), result.total, result.has_more) == expected


def hints(item):
    return {name for name in ("read_only", "destructive", "idempotent", "open_world") if getattr(item, name)}


def test_a_completions_bad_arguments_are_named(http_server):
    client = http_server.client()
    for arguments, word in [((2, "p", "a", ""), "mcp_ref"), ((0, "p", None, ""), "argument is NULL")]:
        with fails(Status.INVALID, word):
            client.complete(*arguments)
    with fails(Status.INVALID, "arguments_json"):
        client.complete(Ref.PROMPT, "p", "a", "", "[]")


def test_a_hint_that_makes_no_sense_counts_as_absent(http_server):
    odd = [{"size": "big", "annotations": []}, {"size": -1, "annotations": {"lastModified": 7}}]
    http_server.answers("resources/list", {"resources": [{"size": 0}, {"size": 2e3}, *odd]})
    http_server.answers("tools/list", {"tools": [{"name": "t", "annotations": {"readOnlyHint": "yes"}}]})
    client = http_server.client()
    sizes = [(item.resource_size, item.last_modified) for item in client.list_resources().items]
    assert sizes == [(0, None), (2000, None), (-1, None), (-1, None)]
    assert hints(client.list_tools().items[0]) == {"destructive", "open_world"}


@pytest.mark.parametrize(
    ("template", "variables", "uri"),
    [
        ("a://{x}", {"x": "../b c?"}, "a://..%2Fb%20c%3F"),
        ("file:///{+path}", {"path": "maps/語 1.png"}, "file:///maps/%E8%AA%9E%201.png"),
        ("a://b{/parts*}{?page,all,none}", {"parts": ["c", 1], "page": 2, "all": True}, "a://b/c/1?page=2&all=true"),
        ("a://b{?query*}", {"query": {"k": "v", "unset": None}}, "a://b?k=v"),
        ("a://{id}", '{"id": 123456789012345678901234567890}', "a://123456789012345678901234567890"),
        ("a://b{?page}", None, "a://b"),
    ],
)
def test_a_template_expands_by_rfc_6570(template, variables, uri):
    assert expand_template(template, variables) == uri


@pytest.mark.parametrize(
    ("template", "variables", "words"),
    [
        ("a://{x", {}, "not closed"),
        ("a://{x:2}", {"x": ["y"]}, "value type"),
        (GUIDE, {"city": [[]]}, "`city`"),
        (GUIDE, "[]", "JSON object"),
        (None, {}, "uri_template is NULL"),
    ],
)
def test_a_bad_template_or_variable_is_named(template, variables, words):
    with fails(Status.INVALID, words):
        expand_template(template, variables)
