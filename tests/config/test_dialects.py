"""What each program does differently with its file, as the command or the HTTP server sees it."""

import json
import os

import pytest

from support.abi import Status
from support.library import Client, config_servers, config_servers_in, fails

SECRET = "sk-5d1c09"


def request_from(path, http_server):
    Client.config(path).list_tools()
    return http_server.expect("tools/list")


@pytest.mark.parametrize(
    ("file", "contents"),
    [
        (".gemini/settings.json", '{"mcpServers": {"a": {"httpUrl": "%s", "url": "x", "headers": {"X-Key": "$SET"}}}}'),
        ("mcp_config.json", '{"mcpServers": {"a": {"serverUrl": "%s", "headers": {"X-Key": "${file:key}"}}}}'),
        ("settings.json", '{"context_servers": {"a": {"url": "%s", "headers": {"X-Key": "value"}}}}'),
        ("opencode.json", '{"mcp": {"a": {"type": "remote", "url": "%s", "headers": {"X-Key": "{file:./key}"}}}}'),
        ("opencode.json", '{"mcp": {"servers": {"a": {"url": "%s", "headers": {"X-Key": "{env:SET}"}}}}}'),
        ("mcp.json", '{"mcpServers": {"a": {"transport": {"url": "%s", "headers": {"X-Key": "${env:SET}"}}}}}'),
        ("config.toml", '[mcp_servers.a]\nurl = "%s"\nhttp_headers = { X-Key = "value" }'),
    ],
)
def test_each_programs_url_is_reached_with_its_headers(write, http_server, file, contents):
    write("value\n", "key")
    assert request_from(write(contents % http_server.url, file), http_server).headers["X-Key"] == "value"


@pytest.mark.parametrize(
    ("file", "fields", "first_method"),
    [
        ("mcp.json", {"type": "sse"}, "GET"),
        ("mcp.json", {"type": "http", "transport": "sse"}, "GET"),
        ("cline_mcp_settings.json", {}, "GET"),
        ("mcp.json", {}, "POST"),
    ],
)
def test_an_entry_that_says_sse_has_that_transport_tried_first(entry, scripted, file, fields, first_method):
    server = scripted("sse", revision="2024-11-05")
    receive, methods = server.sse.receive, []

    def note(request, dispatch):
        methods.append("GET" if request.method == "GET" else "POST")
        receive(request, dispatch)

    server.sse.receive = note
    assert Client.config(entry(file=file, url=server.url, **fields)).call_tool("ship").text == "ship"
    assert methods[0] == first_method


def test_an_entry_that_says_sse_still_opens_once_its_server_has_moved_on(entry, http_server):
    assert Client.config(entry(type="sse", url=http_server.url)).call_tool("ship").text == "ship"


@pytest.mark.parametrize(
    ("file", "section", "expected"),
    [
        (".cursor/mcp.json", "mcpServers", "$SET value {env:SET}"),
        (".gemini/settings.json", "mcpServers", "value value {env:SET}"),
        (".zed/settings.json", "context_servers", "$SET ${SET} {env:SET}"),
        ("opencode.json", "mcp", "$SET ${SET} value"),
    ],
)
def test_a_syntax_for_variables_holds_only_in_its_programs_file(
    run, write, reporter, tmp_path, file, section, expected
):
    seen = run(write({section: {"a": {"command": reporter, "args": ["$SET ${SET} {env:SET}"]}}}, f"shop/{file}"))
    assert (seen.args, seen.cwd) == ([expected], f"{tmp_path}/shop")


@pytest.mark.parametrize(
    "file", ["home/.gemini/settings.json", "home/.codex/config.json", "home/.config/opencode/opencode.json"]
)
def test_a_users_file_runs_its_commands_where_the_host_is(run, write, reporter, file):
    section = "mcp" if "opencode" in file else "mcp_servers" if "codex" in file else "mcpServers"
    assert run(write({section: {"a": {"command": reporter, "cwd": "."}}}, file)).cwd == os.getcwd()


def test_vs_code_adds_an_entrys_path_to_the_hosts_and_others_replace_it(run, write, reporter):
    fields = {"command": "reporter", "env": {"PATH": os.path.dirname(reporter)}}
    env = run(write({"servers": {"a": fields}})).env
    assert env["PATH"] == f"{os.environ['PATH']}:{fields['env']['PATH']}"
    assert "SET" not in env
    assert run(write({"mcpServers": {"a": fields}})).env["PATH"] == fields["env"]["PATH"]


def test_a_code_workspace_names_its_folders(run, write, reporter, tmp_path):
    (tmp_path / "shop").mkdir()

    def workspace(folders, *args):
        mcp = {"inputs": [{"id": "n", "default": "1"}], "servers": {"a": {"command": reporter, "args": args}}}
        return write({"folders": folders, "settings": {"mcp": mcp}}, "editor/a.code-workspace")

    seen = run(workspace([{"path": "../shop"}], "${workspaceFolder}", "${input:n}"))
    assert (seen.args, seen.cwd) == ([f"{tmp_path}/shop", "1"], f"{tmp_path}/shop")
    both = [{"path": "."}, {"path": "../shop", "name": "web"}]
    seen = run(workspace(both, "${workspaceFolder:editor}", "${workspaceFolderBasename:web}"))
    assert seen.args == [f"{tmp_path}/editor", "shop"]
    with fails(Status.INVALID, "${workspaceFolder} is not known"):
        Client.config(workspace(both, "${workspaceFolder}"))


def test_claude_code_tells_a_server_its_project(launch, tmp_path):
    seen = launch(file="shop/.mcp.json", args=["${CLAUDE_PROJECT_DIR}", "${CLAUDE_PROJECT_DIR:-.}"])
    assert [*seen.args, seen.env["CLAUDE_PROJECT_DIR"]] == [f"{tmp_path}/shop"] * 3
    assert "CLAUDE_PLUGIN_ROOT" not in seen.env
    assert "CLAUDE_PROJECT_DIR" not in launch(file="shop/.cursor/mcp.json").env
    assert "CLAUDE_PROJECT_DIR" not in launch(file="home/.claude.json").env


@pytest.mark.parametrize(
    ("file", "args"),
    [
        (".mcp.json", ["${CLAUDE_PLUGIN_ROOT}", "${CLAUDE_PROJECT_DIR}"]),
        ("gemini-extension.json", ["${extensionPath}", "${workspacePath}"]),
    ],
)
def test_a_plugin_knows_its_own_folder_from_the_workspace(launch, write, tmp_path, file, args):
    write({}, "plugin/.claude-plugin/plugin.json")
    seen = launch({"workspace_folder": tmp_path}, file=f"plugin/{file}", args=args)
    assert seen.args == [f"{tmp_path}/plugin", str(tmp_path)]


def test_claude_codes_own_file_has_servers_for_each_project(run, write, reporter, tmp_path):
    shop, blog, link = tmp_path / "shop", tmp_path / "blog", tmp_path / "link"
    shop.mkdir()
    link.symlink_to(shop)

    def servers(label, *names):
        return {"mcpServers": {name: {"command": reporter, "args": [label]} for name in names}}

    projects = {
        str(shop): {**servers("shop", "db", "cart", "search"), "disabledMcpServers": ["mail"]},
        str(blog): servers("blog", "search"),
    }
    path = write({**servers("user", "db", "mail", "docs"), "projects": projects}, "home/.claude.json")

    assert config_servers(path) == config_servers_in(path, tmp_path).names == ["db", "mail", "docs"]
    assert (
        config_servers_in(path, shop).names == config_servers_in(path, link).names == ["docs", "db", "cart", "search"]
    )
    assert (run(path, "db").args, run(path, "db", workspace_folder=shop).args) == (["user"], ["shop"])
    assert run(path, "cart").cwd == str(shop)
    with fails(Status.INVALID, '"search" is in several projects'):
        Client.config(path, "search")
    with fails(Status.INVALID, 'no server "cart"'):
        Client.config(path, "cart", workspace_folder=blog)


def test_in_geminis_file_a_dollar_that_names_no_variable_is_text(launch, entry):
    file = ".gemini/settings.json"
    seen = launch(file=file, args=["$UNSET $1"], env={"KEY": "pa$word$", "AGAIN": "$AGAIN/$SET.$EMPTY"})
    assert (seen.args, seen.env["KEY"], seen.env["AGAIN"]) == (["$UNSET $1"], "pa$word$", "${SET}/value.")
    with fails(Status.INVALID, "UNSET is not set"):
        Client.config(entry(file=file, command="server", env={"KEY": "$UNSET"}))


def test_gemini_leaves_out_what_is_excluded_or_not_allowed(write):
    settings = {"mcp": {"allowed": ["a", "b"], "excluded": ["b"]}, "mcpServers": {"a": {}, "b": {}, "c": {}}}
    assert config_servers(write(settings, ".gemini/settings.json")) == ["a"]


def test_zeds_earlier_form_of_a_command_runs(run, write, reporter):
    seen = run(write({"context_servers": {"a": {"command": {"path": reporter, "args": ["b"], "env": {"C": "d"}}}}}))
    assert (seen.args, seen.env["C"]) == (["b"], "d")


@pytest.mark.parametrize("file", ["opencode.json", "custom.json"])
@pytest.mark.parametrize("kind", ["local", None])
def test_opencodes_command_is_an_array(run, write, reporter, file, kind):
    fields = {"type": kind, "command": [reporter, "b"], "environment": {"C": "{env:SET}"}}
    seen = run(write({"mcp": {"servers": fields}}, file), "servers")
    assert (seen.args, seen.env["C"]) == (["b"], "value")


@pytest.mark.parametrize(("reference", "words"), [("{env:UNSET}", "UNSET is not set"), ("{file:absent}", "absent")])
def test_what_opencodes_variables_lack_is_named(write, reference, words):
    with fails(Status.INVALID, words):
        Client.config(write({"mcp": {"a": {"type": "remote", "url": reference}}}))


def test_codex_passes_on_the_variables_that_an_entry_names(run, write, reporter):
    text = f"""
        [mcp_servers.z]
        command = {json.dumps(reporter)}
        args = ["${{SET}}", 8080]
        env_vars = ["SET", "UNSET", "EMPTY", {{ name = "AGAIN", source = "local" }}]
        [mcp_servers.z.env]
        EMPTY = "file"
        [mcp_servers.off]
        enabled = false
        [mcp_servers.a]
    """
    path = write(text, "config.toml")
    assert config_servers(path) == ["z", "a"]
    seen = run(path, "z")
    assert seen.args == ["${SET}", "8080"]
    assert [seen.env.get(name) for name in ("SET", "UNSET", "EMPTY", "AGAIN")] == ["value", None, "file", "${SET}"]


def test_codex_takes_headers_and_a_token_from_variables(write, http_server):
    text = f"""
        [mcp_servers.a]
        url = "{http_server.url}"
        bearer_token_env_var = "SET"
        http_headers = {{ x-key = "file", X-Kept = "file" }}
        env_http_headers = {{ X-Key = "SET", X-Kept = "EMPTY", X-None = "UNSET" }}
    """
    headers = request_from(write(text, "config.toml"), http_server).headers
    names = ("Authorization", "X-Key", "X-Kept", "X-None")
    assert [headers.get_all(name) for name in names] == [["Bearer value"], ["value"], ["file"], None]


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ('url = "u"\nbearer_token_env_var = "UNSET"', "UNSET is not set"),
        (f'url = "u"\nbearer_token_env_var = "{SECRET}"', '"bearer_token_env_var"'),
        (f'url = "u"\nbearer_token_env_var = "user:{SECRET}"', '"bearer_token_env_var"'),
        (f'url = "u"\nbearer_token = "{SECRET}"', '"bearer_token" is not supported'),
        (f'url = "u"\nhttp_headers_helper = "{SECRET}"', '"http_headers_helper" is not supported'),
        ('command = "c"\nenvironment_id = "remote"', '"environment_id" is not supported'),
        ('command = "c"\nenv_vars = [{ name = "SET", source = "remote" }]', '"source"'),
    ],
)
def test_what_cannot_be_used_in_codexs_file_is_named_with_its_line(write, lines, words):
    with fails(Status.INVALID, "line 3", words) as error:
        Client.config(write(f"[mcp_servers.a]\n{lines}", "config.toml"))
    assert SECRET not in error.message
