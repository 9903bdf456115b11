"""The files as the programs write them and as people edit them, and finding a server in one."""

import json
import re
import threading

import pytest

from support.abi import ROOT, Status
from support.library import Client, config_servers, fails
from support.servers import BOARD, HttpServer, board_text, command
from support.waiting import in_background

(BOARD_COMMAND,) = command("rust")
BOARD_ENTRY = json.dumps({"command": BOARD_COMMAND})
SECRET = "sk-5d1c09"

FORMATS = {
    "claude_desktop_config.json": '{"globalShortcut": "", "preferences": {"a": [1]}, "mcpServers": {"board": %s}}',
    ".mcp.json": '{"mcpServers": {"board": %s}}',
    ".cursor/mcp.json": '{"mcpServers": {"board": %s}}',
    ".vscode/mcp.json": '{"inputs": [{"type": "promptString", "id": "key"}], "servers": {"board": %s}}',
    ".vscode/settings.json": '{"editor.tabSize": 2, "mcp": {"inputs": [], "servers": {"board": %s}}}',
    "User/settings.json": '{"mcp.servers": {"board": %s}}',
}

AS_EDITED = {
    "comments": '// mine\n{"mcpServers": { /* "old": {}, */ "board": %s // see https://a.test\n}}',
    "trailing commas": '{"mcpServers": {"board": %s,},}',
    "a BOM and CRLF": '\ufeff{\r\n\t"mcpServers": {\r\n\t\t"board": %s\r\n\t}\r\n}\r\n',
    "a repeated server": '{"mcpServers": {"board": {"command": "the-first-does-not-count"}, "board": %s}}',
    "a repeated section": '{"mcpServers": {"gone": {}}, "mcpServers": {"board": %s}}',
    "another program's servers": '{"servers": ["a", "b"], "mcpServers": {"board": %s}}',
    "an escaped name": '{"mcpServers": {"\\u0062oard": %s}}',
}


def assert_reaches_the_board(path, name=None):
    assert Client.config(path, name).read(BOARD).text == board_text()


@pytest.mark.parametrize("file", FORMATS)
def test_each_programs_file_reaches_a_real_server(write, file):
    assert_reaches_the_board(write(FORMATS[file] % BOARD_ENTRY, file), "board")


@pytest.mark.parametrize("form", AS_EDITED)
def test_a_file_may_have(write, form):
    assert_reaches_the_board(write(AS_EDITED[form] % BOARD_ENTRY))


def test_the_example_in_the_manual_works(write, monkeypatch):
    (example,) = re.findall(r"```jsonc\n(.*?)```", (ROOT / "docs/config.md").read_text(), re.DOTALL)
    path = write(example, ".mcp.json")
    (path.parent / "sprint-server").symlink_to(BOARD_COMMAND)
    assert_reaches_the_board(path, "local")
    with HttpServer("rust") as server:
        monkeypatch.setenv("BOARD_URL", server.url)
        monkeypatch.setenv("BOARD_TOKEN", SECRET)
        assert_reaches_the_board(path, "team")


def test_broken_entries_are_listed_and_do_not_matter_to_another(write):
    broken = {"zero": 0, "unset": {"url": "${NOT_SET_ANYWHERE}"}, "old": {"type": "sse"}, "größe": {"args": 1}}
    path = write({"mcpServers": {**broken, "board": {"command": BOARD_COMMAND}}})
    assert config_servers(path) == ["zero", "unset", "old", "größe", "board"]
    assert_reaches_the_board(path, "board")


@pytest.mark.parametrize("name", ["Alpha", None], ids=["an unknown name", "no name"])
def test_the_known_names_are_listed_for(write, name):
    with fails(Status.INVALID, '"alpha", "beta"'):
        Client.config(write({"mcpServers": {"alpha": {}}, "servers": {"beta": {}}}), name)


def test_a_name_in_two_sections_is_not_guessed_at(write):
    with fails(Status.INVALID, "line 6", '"alpha" is in two sections'):
        Client.config(write({"mcpServers": {"alpha": {}}, "servers": {"alpha": {}}}), "alpha")


def test_a_file_may_list_no_servers_but_then_none_opens(write):
    path = write({"mcpServers": {}})
    assert config_servers(path) == []
    with fails(Status.INVALID, "names no servers"):
        Client.config(path)


@pytest.mark.parametrize(
    ("contents", "words"),
    [
        (f'{{\n"a": 1,\n"key": "{SECRET}" "b": 2}}', ["line 3", "comma"]),
        (f'{{\r\n"key":\r\n{SECRET}}}', ["line 3", "syntax error"]),
        (f'{{\n"key": "{SECRET}\n}}', ["line 2", "syntax error"]),
        (f"{{\n\n'key': '{SECRET}'}}", ["line 3", "single-quoted"]),
        (f"{{\n“key”: “{SECRET}”}}", ["line 2", "syntax error"]),
        ('{\n"command": "C:\\Users\\me"}', ["line 2", "Windows path"]),
        ('{"mcpServers": {}}\n{}', ["line 2", "more than one"]),
        ('{"mcpServers": {}}'.encode("utf-16"), ["line 1", "UTF-8"]),
        ('{\n"name": "Zoë"}'.encode("cp1252"), ["line 2", "UTF-8"]),
        ("// nothing yet\n", ["is empty"]),
        ([], ['"mcpServers"']),
        ({"mcpservers": {}}, ['"mcpServers"']),
        ({"mcpServers": [{"name": "a"}]}, ["line 2", "must be an object"]),
    ],
)
def test_a_file_that_cannot_be_used_says_where_and_why(write, contents, words):
    path = write(contents)
    for use in (Client.config, config_servers):
        with fails(Status.INVALID, str(path), *words) as error:
            use(path)
        assert SECRET not in error.message


def test_a_missing_file_or_a_folder_is_named(tmp_path):
    for path in (tmp_path / "missing.json", tmp_path):
        with fails(Status.INVALID, f"cannot read {path}"):
            Client.config(path)


def test_the_size_limit_is_16_mib(write):
    largest = '{"mcpServers": {"a": {}}}'.ljust(16 << 20)
    assert config_servers(write(largest)) == ["a"]
    with fails(Status.INVALID, "16 MiB"):
        config_servers(write(largest + " "))


def test_the_nesting_limit_is_64_levels_and_fits_a_small_stack(write):
    def names_on_a_small_stack(depth):
        path = write(f'{{"mcpServers": {{"a": {{}}}}, "other": {"[" * (depth - 1)}{"]" * (depth - 1)}}}')
        usual = threading.stack_size(128 << 10)
        names = in_background(config_servers, path)
        threading.stack_size(usual)
        return names.result()

    assert names_on_a_small_stack(64) == ["a"]
    for depth in (65, 1_000_000):
        with fails(Status.INVALID, "64 levels"):
            names_on_a_small_stack(depth)
