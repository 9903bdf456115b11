"""Requests, options and results. The library's own behaviour is tested in tests/, through this binding."""

import asyncio
import gc
import pickle
import threading
import urllib.request

import pytest

import mcp_listen
from mcp_listen import Client, McpError, Ref, Status
from support import servers
from support.servers import BOARD, board_text
from support.waiting import PATIENCE_S, wait_until


def test_a_resource_is_read_from_any_thread_and_through_the_twin(board):
    assert board.read_resource(BOARD).text == board_text()
    assert asyncio.run(asyncio.to_thread(board.read_resource, BOARD)).text == board_text()
    assert board.start.read_resource(BOARD).result(PATIENCE_S).text == board_text()


def test_an_error_has_the_server_s_code_and_can_be_pickled(board):
    with pytest.raises(McpError, match=r"^MCP_NOT_FOUND: ") as caught:
        board.read_resource("board://nowhere")
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (copy.status, copy.rpc_code) == (Status.NOT_FOUND, caught.value.rpc_code) and copy.rpc_code < 0


@pytest.mark.parametrize(
    ("mistake", "error", "words"),
    [
        (lambda client: client.read_resource("a\0b"), ValueError, "NUL"),
        (lambda client: client.read_resource(7), TypeError, "not int"),
        (lambda client: client.read_resource(BOARD, timeout=1), TypeError, "'timeout' is not one of.*timeout_ms"),
        (lambda client: client.read_resource(BOARD, timeout_ms=2**32 + 5), OverflowError, "timeout_ms"),
        (lambda client: client.start.read_resource(BOARD, timeout_ms=0.5), TypeError, "float"),
        (lambda client: client.call_tool("a", {"b": float("nan")}), ValueError, "JSON"),
        (lambda client: client.watch(prefixes="file:///"), TypeError, "prefixes is a list"),
        (lambda client: client.watch([BOARD]), TypeError, "not list"),
        (lambda _: Client.stdio("npx server"), TypeError, "argv is a list"),
        (lambda _: Client.stdio(["server", None, "--flag"]), TypeError, "None"),
        (lambda _: Client.stdio(["server"], max_cache_bytes=-1), OverflowError, "max_cache_bytes"),
        (lambda _: Client.stdio(["server"], header_count=9), TypeError, "header_count"),
        (lambda _: Client.stdio(["server"], oauth={"param_count": 9}), TypeError, "param_count"),
    ],
)
def test_what_c_would_misread_is_refused(board, mistake, error, words):
    with pytest.raises(error, match=words):
        mistake(board)


def test_options_reach_the_server(mirror_command, mirror_url, tmp_path):
    with Client.http(mirror_url, headers={"X-One": "1", "X-Two": "2"}, name="ünïcode host") as client:
        assert client.call_tool("header", {"name": "x-two"}).text == "2"
        assert "ünïcode host" in client.call_tool("metadata").text
    with Client.stdio(mirror_command, env={"COLOUR": "rot"}, cwd=tmp_path, proxy=None) as client:
        assert client.call_tool("variable", {"name": "COLOUR"}).text == "rot"
        assert client.call_tool("directory").text == str(tmp_path)


def test_typed_fields_and_completions(mirror):
    [double] = (tool for tool in mirror.list_tools().items if tool.name == "double")
    assert (double.read_only, double.open_world, double.schema["required"]) == (True, False, ["number"])
    assert mirror.call_tool("double", {"number": 4}).structured == {"result": 8}
    assert mirror.server_info().server.name == "mirror"
    values = mirror.complete(Ref.PROMPT, "p", "city", "Ky")
    assert (values.text, values.total, values.has_more) == ("ref/prompt\ncity\nKy", 10, True)
    assert mcp_listen.expand_template("file:///{name}", {"name": "a b"}) == "file:///a%20b"


def test_a_view_outlives_its_result_and_the_library_s_threads(mirror):
    mirror.call_tool("put", {"uri": "blob://view", "size": 1 << 20})
    view = mirror.read_resource("blob://view").items[0].view
    mcp_listen.shutdown()
    gc.collect()
    assert view.readonly and view == b"x" * (1 << 20)


def test_progress_runs_on_the_calling_thread_and_may_make_requests(mirror):
    seen = []

    def on_progress(*report):
        seen.append((*report, threading.current_thread(), mirror.server_info().server.name))

    mirror.call_tool("count_to_two", on_progress=on_progress)
    assert seen == [(step, 2, f"step {step}", threading.main_thread(), "mirror") for step in (1, 2)]


def test_a_question_is_answered_and_traced_to_its_call(mirror_url):
    endings = []

    def on_input(_method, params, reply):
        reply.on_end(endings.append)
        reply.send({"action": "accept", "content": {"name": f"{params['message']} {reply.tag}"}})

    assert Client.http(mirror_url, on_input=on_input).call_tool("greet", tag=7).text == "hello Who is there? 7"
    assert wait_until(lambda: endings) == [False]


def test_a_handler_that_raises_fails_its_request_at_once(mirror_url, reported):
    with pytest.raises(McpError) as caught:
        Client.http(mirror_url, on_token=lambda *_: 1 / 0).list_tools(timeout_ms=mcp_listen.FOREVER)
    assert caught.value.status == Status.UNAUTHORIZED
    assert isinstance(wait_until(lambda: reported)[0], ZeroDivisionError)


def test_a_task_is_reported_and_can_be_waited_for():
    client, updates = Client.stdio(servers.command("typescript-tasks")), []
    baking = client.start.call_tool("bake", on_task=lambda *update: updates.append(update))
    task_id, status, _ = wait_until(lambda: updates)[0]
    client.call_tool("open_oven")
    assert (status, baking.result(PATIENCE_S).text, client.task_wait(task_id).text) == ("working", "baked", "baked")


@pytest.mark.parametrize("through_twin", [False, True])
def test_signing_in_and_out(mirror, tmp_path, through_twin):
    url = mirror.call_tool("start_guarded").text
    client = Client.http(url, oauth={"store_dir": tmp_path, "store_key": bytes(32), "params": {"audience": "a"}})
    browser = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def needs_sign_in():
        with pytest.raises(McpError) as caught:
            client.call_tool("enter")
        return caught.value.needs_sign_in

    assert needs_sign_in()
    if through_twin:
        client.start.sign_in(lambda url, _: browser.open(url).close()).result(PATIENCE_S)
    else:
        client.sign_in(lambda url, _: client.sign_in_redirect(mirror.call_tool("approve", {"url": url}).text))
    assert client.call_tool("enter").text == "welcome"
    client.start.sign_out().result(PATIENCE_S) if through_twin else client.sign_out()
    assert needs_sign_in()
    client.set_token("own-token")
    assert client.call_tool("enter").text == "welcome"
