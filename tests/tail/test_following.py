"""What mcp-tail prints."""

import json
import re
import unicodedata

import pytest

from support.board import complete, enable_reports
from support.library import Client
from support.scripted import CURRENT
from support.servers import BOARD, HttpServer, board_text, command
from support.tail import Tail, run_tail
from support.waiting import in_background, wait_until

NOTHING = {"lists": [], "uris": []}
HOSTILE = 'a\x1b[2J\x07\r\n12:00:00 changed\x7f\x9b\u202e\u2028"\\é😀'


@pytest.fixture
def board():
    with HttpServer("rust") as server:
        yield server


def has_controls(line):
    return any(unicodedata.category(character) in ("Cc", "Cf", "Zl") for character in line)


def test_a_person_sees_who_answers_what_is_pushed_and_each_change(board):
    with Tail(board.url) as tail:
        assert re.fullmatch(r"\d\d:\d\d:\d\d connected sprint-board 1.0.0, revision 2026-07-28", tail.line())
        assert tail.words() == f"pushed tools list, prompts list, resources list, {BOARD}, board://logo"
        assert tail.words() == "polled nothing"
        complete(Client.http(board.url), "design")
        assert tail.words() == f"changed {BOARD}"


def test_a_server_that_pushes_nothing_is_shown_as_polled_and_its_change_is_found():
    stateless = HttpServer("typescript-1.32", "--stateless")
    with stateless, Tail(stateless.url, "--json", "-r", BOARD, "--tools", "--poll", "0.05") as tail:
        synced = tail.until("synced")
        assert (synced["pushed"], synced["polled"]) == (NOTHING, {"lists": ["tools"], "uris": [BOARD]})
        complete(Client.http(stateless.url), "design")
        assert tail.event() == {"event": "changed", "uri": BOARD}


def test_a_command_is_followed_with_its_own_flags_untouched():
    with Tail("--json", "--", "sh", "-c", 'exec "$0"', *command("rust")) as tail:
        assert tail.event() == {"event": "connected", "name": "sprint-board", "version": "1.0.0", "revision": CURRENT}


def test_a_config_files_servers_are_listed_and_followed_by_name(board, tmp_path):
    path = tmp_path / "config.json"
    path.write_text(json.dumps({"servers": {"other": {}, "board": {"url": board.url}}}))
    assert run_tail("--config", path, "--list").stdout == "other\nboard\n"
    with Tail("--config", path, "board") as tail:
        assert tail.words().startswith("connected sprint-board")


def test_a_config_file_is_given_its_workspace_and_inputs(board, tmp_path):
    path = tmp_path / ".claude.json"
    servers = {"board": {"url": "${input:url}"}, "local": {"command": "run\x1b", "args": ["a"]}, "broken": {}}
    path.write_text(json.dumps({"projects": {str(tmp_path): {"mcpServers": servers}}}))
    config = ["--config", path, "--workspace", tmp_path]
    lines = ["board\thttp\t${input:url}", 'local\tstdio\t"run\\u001b" a', "broken"]
    assert run_tail(*config, "--list", "-v").stdout.splitlines() == lines
    assert [json.loads(line) for line in run_tail(*config, "--list", "-v", "--json").stdout.splitlines()] == [
        {"name": "board", "kind": "http", "url": "${input:url}"},
        {"name": "local", "kind": "stdio", "command": '"run\\u001b" a'},
        {"name": "broken"},
    ]
    with Tail(*config, "--input", f"url={board.url}", "board") as tail:
        assert tail.words().startswith("connected sprint-board")


def test_fetch_shows_the_contents_at_the_start_and_after_a_change(board):
    with Tail(board.url, "--json", "--fetch", "-r", BOARD) as tail:
        assert tail.until("initial")["result"]["contents"][0]["text"] == board_text()
        complete(Client.http(board.url), "design")
        assert tail.until("changed")["result"]["contents"][0]["text"] == board_text("design")


@pytest.mark.parametrize(
    ("option", "label", "lines"),
    [
        (f"--resource={BOARD}", BOARD, board_text().splitlines()),
        ("--resource=board://logo", "board://logo", ["(6 bytes)"]),
        ("--prompts", "prompts list", ["standup"]),
    ],
    ids=["text", "a blob", "a list"],
)
def test_fetch_indents_the_contents_for_a_person(board, option, label, lines):
    with Tail(board.url, "--fetch", option) as tail:
        tail.line()
        assert tail.words() == f"initial {label}"
        assert [tail.line() for _ in lines] == [f"    {line}" for line in lines]


def test_a_resource_that_cannot_be_read_is_shown_with_the_reason(board):
    with Tail(board.url, "--json", "--fetch", "-r", "board://missing") as tail:
        assert tail.until("initial")["status"] == "MCP_NOT_FOUND"


def test_a_resource_that_appears_is_followed_too(board):
    with Tail(board.url, "--json") as tail:
        tail.until("synced")
        client = Client.http(board.url)
        enable_reports(client)
        assert tail.until("resync")["uri"] == "board://report"
        client.call_tool("touch", {"uri": "board://report"})
        wait_until(lambda: tail.until("changed").get("uri") == "board://report")


def test_a_resource_that_disappears_is_shown_as_removed_and_no_longer_polled(http_server):
    http_server.resources = {"note://kept": "a", "note://gone": "b"}
    http_server.honor = lambda _asked: {"resourcesListChanged": True}
    with Tail(http_server.url, "--json", "--poll", "0.01") as tail:
        tail.until("synced")
        del http_server.resources["note://gone"]
        http_server.touch_list("resources")
        assert tail.until("removed")["uri"] == "note://gone"
        wait_until(lambda: {read.params["uri"] for read in http_server.seen("resources/read")[-20:]} == {"note://kept"})


def test_a_servers_author_is_told_of_a_change_that_came_unannounced():
    with HttpServer("python-plain") as server, Tail(server.url, "--json") as tail:
        tail.until("synced")
        Client.http(server.url).call_tool("write", {"text": "second"})
        assert tail.event() == {"event": "changed", "uri": "note://today"}
        assert (
            b"`note://today` changed, and the server did not announce it"
            in in_background(tail.process.stderr.readline).result()
        )


def test_a_list_that_the_server_does_not_serve_is_left_out(http_server):
    for method in ("prompts/list", "resources/list"):
        http_server.on(method, lambda request: request.refuse(-32601, "Method not found", status=404))
    with Tail(http_server.url, "--json") as tail:
        assert tail.until("synced")["pushed"] == {"lists": ["tools"], "uris": []}


def test_a_long_list_of_resources_is_summed_up_for_a_person(http_server):
    http_server.resources = {f"note://{number:03}": "" for number in range(250)}
    with Tail(http_server.url) as tail:
        tail.line()
        assert tail.words().endswith(" and 240 more")


def test_a_restart_shows_as_offline_then_resync(board):
    with Tail(board.url, "--json", "-r", BOARD) as tail:
        tail.until("synced")
        board.restart()
        assert tail.event()["event"] == "offline"
        assert tail.until("resync")["uri"] == BOARD
        assert tail.event()["event"] == "synced"


def test_headers_are_sent(http_server):
    with Tail(http_server.url, "-H", "Authorization: Bearer a:b", "--header=X-Team:blue"):
        headers = http_server.expect("server/discover").headers
    assert (headers["Authorization"], headers["X-Team"]) == ("Bearer a:b", "blue")


def test_a_servers_control_characters_are_escaped_for_a_person(http_server):
    http_server.resources[HOSTILE] = "\x1b]0;title\x07\0end\r\nsecond line"
    with Tail(http_server.url, "--fetch", "-r", HOSTILE) as tail:
        _, initial, *contents, pushed = (tail.line() for _ in range(5))
    escaped = r'a\u001b[2J\u0007\u000d\u000a12:00:00 changed\u007f\u009b\u202e\u2028"\é😀'
    assert initial.endswith(escaped)
    assert pushed.endswith(escaped)
    assert contents == [r"    \u001b]0;title\u0007\u0000end", "    second line"]


def test_json_lines_keep_a_servers_text_exactly_with_no_control_character_raw(http_server):
    result = {"contents": [{"uri": HOSTILE, "text": HOSTILE}]}
    http_server.on(
        "resources/read",
        lambda request: request.conclude(json.dumps(request.result(result), indent="\t", ensure_ascii=False).encode()),
    )
    with Tail(http_server.url, "--json", "--fetch", "-r", HOSTILE) as tail:
        _, line = tail.line(), tail.line()
    assert not has_controls(line)
    assert (json.loads(line)["uri"], json.loads(line)["result"]) == (HOSTILE, result)


def test_errors_and_the_log_are_escaped_too():
    run = run_tail("--verbose", "--env", f"WORDS={HOSTILE}", "--", "sh", "-c", 'echo "$WORDS" >&2')
    assert "é😀" in run.stderr
    assert not has_controls(run.stderr.replace("\n", ""))
