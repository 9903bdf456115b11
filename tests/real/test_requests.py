"""Requests give the same C structs on every SDK, current or older."""

from support.abi import Status
from support.board import complete
from support.deployments import against, over_both
from support.library import fails
from support.servers import BOARD, CURRENT, OLDER, board_text

STATELESS = ("python-1.30 stateless", "typescript-1.32 stateless")


@against(*over_both(*CURRENT, *OLDER), *STATELESS, "python-1.30 sse")
def test_every_kind_of_request_is_answered(real):
    client = real.client()

    assert client.server_info().server.name == "sprint-board"
    assert {item.uri for item in client.list_resources().items} == {BOARD, "board://logo"}
    assert client.list_resource_templates().items == []
    assert client.list_prompts().names == ["standup"]
    tools = {tool.name: tool for tool in client.list_tools().items}
    assert set(tools["complete_task"].schema["required"]) == {"board", "task"}

    complete(client, "build")
    assert client.read(BOARD).text == board_text("build")
    assert client.call_tool("complete_task", {"board": "sprint", "task": "rest"}).is_error

    (logo,) = client.read("board://logo").items
    assert (logo.data, logo.is_text, logo.mime_type) == (b"\x89PNG\0\xff", False, "image/png")

    (message,) = client.get_prompt("standup", {"name": "設計班"}).items
    assert (message.role, message.text) == ("user", "What did 設計班 finish?")

    assert client.request("prompts/list").json["prompts"][0]["name"] == "standup"


@against(*over_both(*CURRENT, "typescript-1.32"))
def test_a_missing_resource_is_not_found(real):
    with fails(Status.NOT_FOUND):
        real.client().read("board://nothing")


@against(*over_both("rust"))
def test_a_call_that_times_out_leaves_the_client_usable(real):
    client = real.client()
    complete(client, "design")

    with fails(Status.TIMEOUT):
        client.call_tool("sleep", {"ms": 600_000}, timeout_ms=50)

    assert client.read(BOARD).text == board_text("design")


@against(*over_both("rust"))
def test_a_call_whose_server_dies_is_lost(real):
    with fails(Status.LOST):
        real.client().call_tool("exit", {})
