"""The files as the programs write them and as people edit them, and finding a server in one."""

import json
import re
import threading

import pytest

from support.abi import ROOT, Status
from support.library import Client, config_servers, config_servers_in, fails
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
    "shop.code-workspace": '{"folders": [{"path": "."}], "settings": {"mcp": {"servers": {"board": %s}}}}',
    "plugin/.mcp.json": '{"$schema": "s", "notes": {"a": 1}, "board": %s}',
    ".claude.json": '{"numStartups": 3, "projects": {"/": {"allowedTools": [], "mcpServers": {"board": %s}}}}',
    ".gemini/settings.json": '{"mcp": {"allowed": ["board"]}, "mcpServers": {"board": %s}}',
    "windsurf/mcp_config.json": '{"mcpServers": {"board": %s}}',
    "cline_mcp_settings.json": '{"mcpServers": {"board": {"transport": %s}}}',
    "zed/settings.json": '{"theme": "One Dark", "context_servers": {"board": %s}}',
    "opencode.jsonc": '{"mcp": {"other": {"enabled": false}, "board": %s}}',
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


def test_codexs_file_reaches_a_real_server(write):
    text = f"\ufeffsince = 2026-01-01\r\n[mcp_servers.\"the.board\"] # mine\r\ncommand = '{BOARD_COMMAND}'\r\n"
    assert_reaches_the_board(write(text, "config.toml"), "the.board")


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


def test_the_list_gives_each_url_or_command_with_no_variable_filled_in(write, monkeypatch):
    monkeypatch.setenv("KEY", SECRET)
    servers = {
        "local": {"command": "run", "args": ["--key=${KEY}", "two words", "", 1], "env": {"KEY": SECRET}},
        "team": {"url": "https://a.test/${env:KEY}", "headers": {"X-Key": SECRET}, "description": "Ours"},
        "old": {"type": "sse", "url": "${input:url}"},
        "broken": {"command": "run", "args": SECRET},
    }
    listed = config_servers_in(write({"mcpServers": servers}))
    assert [(item.name, item.kind, item.uri, item.data and item.text, item.description) for item in listed.items] == [
        ("local", "stdio", None, 'run --key=${KEY} "two words" "" 1', None),
        ("team", "http", "https://a.test/${env:KEY}", None, "Ours"),
        ("old", "sse", "${input:url}", None, None),
        ("broken", None, None, None, None),
    ]
    assert listed.json == {"servers": list(servers)}


@pytest.mark.parametrize("switch", [{"disabled": True}, {"enabled": False}, {"disabled": "true"}])
def test_a_disabled_server_is_not_listed_and_opens_only_by_name(write, switch):
    off = {"off": {"command": BOARD_COMMAND, **switch}}
    path = write({"mcpServers": off})
    assert config_servers(path) == []
    with fails(Status.INVALID, 'no enabled server; name one of "off"'):
        Client.config(path)
    assert_reaches_the_board(path, "off")

    on = {"command": BOARD_COMMAND, "disabled": False, "enabled": True}
    path = write({"mcpServers": {"off": {"command": "absent", **switch}, "on": on}})
    assert config_servers(path) == ["on"]
    assert_reaches_the_board(path)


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


@pytest.mark.parametrize(
    ("contents", "words"),
    [
        (f"[mcp_servers.a]\ncommand = {SECRET}", ["line 2", "syntax error"]),
        (f'[mcp_servers.a]\n\ncommand = "{SECRET}', ["line 3", "syntax error"]),
        (f'[mcp_servers.a]\nurl = "a"\nurl = "{SECRET}"', ["line 3", "duplicate"]),
        ('[mcp_servers.a]\ncommand = "C:\\Users\\me"', ["line 2", "Windows path"]),
        ('[mcp_servers.a]\ncommand = "C:\\Programs"', ["line 2", "Windows path"]),
        ('\n[[mcp_servers]]\nname = "a"', ["line 2", "must be an object"]),
        ('[mcp-servers.a]\nurl = "a"', ['"mcp_servers"']),
    ],
)
def test_a_toml_file_that_cannot_be_used_says_where_and_why(write, contents, words):
    path = write(contents, "config.toml")
    with fails(Status.INVALID, str(path), *words) as error:
        config_servers(path)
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


def names_on_a_small_stack(path):
    usual = threading.stack_size(128 << 10)
    names = in_background(config_servers, path)
    threading.stack_size(usual)
    return names.result()


def dotted(count):
    return ".".join("k" * count)


def toml_nested(value, header_keys=0):
    """Each key of the header is an array as well as a table."""
    headers = "".join(f"[[{dotted(count)}]]\n" for count in range(1, header_keys + 1))
    return f"mcp_servers.a = {{}}\n{headers}v = {value}", "config.toml"


NESTED = {
    "json": lambda depth: (f'{{"mcpServers": {{"a": {{}}}}, "other": {"[" * (depth - 1)}{"]" * (depth - 1)}}}',),
    "toml tables": lambda depth: toml_nested(f"{'{k = ' * (depth - 1)}1{'}' * (depth - 1)}"),
    "toml dotted keys": lambda depth: toml_nested(f"{{ {dotted(depth - 1)} = 1 }}"),
}


@pytest.mark.parametrize("form", NESTED)
def test_the_nesting_limit_is_64_levels_and_fits_a_small_stack(write, form):
    assert names_on_a_small_stack(write(*NESTED[form](64))) == ["a"]
    for depth in (65, 1_000_000):
        with fails(Status.INVALID, "64 levels"):
            names_on_a_small_stack(write(*NESTED[form](depth)))


@pytest.mark.parametrize("value", [f"{'{k = ' * 64}1{'}' * 64}", f"{{ {dotted(64)} = 1 }}"], ids=["tables", "keys"])
def test_a_header_counts_towards_the_nesting_limit_of_its_values(write, value):
    with fails(Status.INVALID, "64 levels"):
        names_on_a_small_stack(write(*toml_nested(value, header_keys=63)))


@pytest.mark.parametrize("stray", ["", "]", "\n"])
def test_dots_and_brackets_count_towards_the_nesting_limit_together(write, stray):
    value = f"{{ {dotted(60)} = {stray}" * 60 + "1" + "}" * 60
    with fails(Status.INVALID, "64 levels"):
        names_on_a_small_stack(write(*toml_nested(value)))
