"""What an entry's keys and variables come to, as the command or the HTTP server sees it."""

import os

import pytest

from support.abi import Status
from support.library import Client, fails
from support.servers import BOARD, board_text, command

SECRET = "sk-5d1c09"


def test_arguments_are_passed_as_they_are_with_no_shell(launch):
    args = ["two words", "", "C:\\Users\\Zoë", "$SET", "%SET%", "*", "a // b", "~", "${unclosed"]
    assert launch(args=[*args, 8080, 1.5, True]).args == [*args, "8080", "1.5", "true"]


def test_keys_of_other_programs_and_blank_fields_are_skipped(launch):
    others = {"disabled": False, "autoApprove": ["a"], "dev": {"watch": "${input:x}"}, "sandboxEnabled": False}
    seen = launch(type="stdio", args=None, env=None, cwd="", **others)
    assert (seen.args, seen.cwd) == ([], os.getcwd())


def test_env_is_passed_but_not_the_rest_of_the_hosts(launch):
    env = launch(env={"KEY": "${SET}", "PORT": 8080, "NONE": None}).env
    assert (env["KEY"], env["PORT"]) == ("value", "8080")
    assert not {"NONE", "SET"} & env.keys()


def test_options_override_the_file(launch, entry, http_server, tmp_path):
    seen = launch({"env": {"BOTH": "option"}, "cwd": tmp_path}, env={"BOTH": "file", "ONLY": "file"}, cwd="/")
    assert (seen.env["BOTH"], seen.env["ONLY"], seen.cwd) == ("option", "file", str(tmp_path))

    path = entry(url=http_server.url, headers={"x-both": "file", "X-Only": "file"})
    Client.config(path, headers={"X-Both": "option"}).list_tools()
    headers = http_server.expect("tools/list").headers
    assert (headers.get_all("X-Both"), headers["X-Only"]) == (["option"], "file")


def test_variables_of_the_environment_are_filled_in_once(launch):
    expected = {
        "${SET}/${env:SET}": "value/value",
        "${SET:-default}": "value",
        "${UNSET:-http://a.test:80/b:-c}": "http://a.test:80/b:-c",
        "${workspaceFolder:-.}": ".",
        "[${UNSET:-}]": "[]",
        "[${EMPTY}${EMPTY:-default}]": "[]",
        "${AGAIN}": "${SET}",
        '{"json": "${SET}"}': '{"json": "value"}',
    }
    assert launch(args=list(expected)).args == list(expected.values())


@pytest.mark.parametrize("file", [".mcp.json", ".vscode/mcp.json", ".cursor/mcp.json"])
def test_a_projects_file_knows_its_folder_and_runs_the_command_there(launch, tmp_path, file):
    args = ["${workspaceFolder}${/}a", "${workspaceFolderBasename}", "${userHome}${pathSeparator}b", "~/c"]
    seen = launch(file=f"shop/{file}", args=args)
    assert seen.args == [f"{tmp_path}/shop/a", "shop", f"{tmp_path}/home/b", f"{tmp_path}/home/c"]
    assert seen.cwd == f"{tmp_path}/shop"


@pytest.mark.parametrize("file", ["home/.cursor/mcp.json", "home/.mcp.json", "link/.cursor/mcp.json"])
def test_the_home_folder_is_never_taken_for_a_project(entry, launch, tmp_path, file):
    (tmp_path / "home").mkdir()
    (tmp_path / "link").symlink_to("home")
    with fails(Status.INVALID, "${workspaceFolder}"):
        Client.config(entry(file=file, command="server", args=["${workspaceFolder}"]))
    assert launch(file=file).cwd == os.getcwd()


@pytest.mark.parametrize("file", ["home/.cursor/mcp.json", "other/.vscode/mcp.json", "config.json"])
def test_the_host_names_the_workspace_folder(launch, monkeypatch, tmp_path, file):
    (tmp_path / "shop").mkdir()
    monkeypatch.chdir(tmp_path)
    args = ["${workspaceFolder}", "${workspaceFolderBasename}", "${workspaceFolder:shop}"]
    seen = launch({"workspace_folder": "./shop/"}, file=file, args=args)
    assert (seen.args, seen.cwd) == ([f"{tmp_path}/shop", "shop", f"{tmp_path}/shop"], f"{tmp_path}/shop")


def test_an_input_is_the_hosts_value_or_else_its_default(run, write, reporter):
    inputs = [{"id": "given", "default": "no"}, {"id": "port", "default": 80}, {"id": "path", "default": "${SET}/a"}]
    args = ["${input:given}", "${input:undeclared}", "${input:port}", "${input:path}"]
    path = write({"inputs": inputs, "servers": {"only": {"command": reporter, "args": args}}})
    assert run(path, config_inputs={"given": "${SET}", "undeclared": ""}).args == ["${SET}", "", "80", "value/a"]


def test_an_inputs_default_cannot_lead_back_to_itself(write):
    path = write({"inputs": [{"id": "a", "default": "${input:a}"}], "servers": {"only": {"command": "${input:a}"}}})
    with fails(Status.INVALID, "${input:a} holds another input"):
        Client.config(path)


def test_an_argument_may_name_a_variable_that_only_the_entry_sets(launch):
    seen = launch(args=["Authorization:${UNSET}", "${SET}"], env={"UNSET": SECRET, "SET": "${SET}"})
    assert (seen.args, seen.env["UNSET"]) == (["Authorization:${UNSET}", "value"], SECRET)


@pytest.mark.parametrize(("env", "expected"), [({"SET": SECRET}, SECRET), ({"SET": "${SET}"}, "value"), ({}, "value")])
def test_mcp_remotes_headers_stay_off_the_command_line(launch, env, expected):
    seen = launch(args=["mcp-remote@latest", "http://127.0.0.1/${SET}", "--header", "Authorization:${SET}"], env=env)
    assert (seen.args[1:], seen.env["SET"]) == (
        ["http://127.0.0.1/value", "--header", "Authorization:${SET}"],
        expected,
    )


@pytest.mark.parametrize("file", ["shop/servers.json", "shop/.vscode/mcp.json"])
def test_a_relative_cwd_starts_from_the_file_not_from_the_host(launch, tmp_path, file):
    (tmp_path / "shop/data").mkdir(parents=True)
    assert launch(file=file, cwd="data").cwd == f"{tmp_path}/shop/data"


def test_a_relative_command_is_found_in_the_project_even_after_the_host_has_moved(entry, monkeypatch, tmp_path):
    project = entry(file="shop/.mcp.json", command="./server").parent
    (project / "server").symlink_to(*command("rust"))
    monkeypatch.chdir(project)
    client = Client.config(".mcp.json")
    monkeypatch.chdir(tmp_path)
    assert client.read(BOARD).text == board_text()


def test_an_env_file_is_read_and_env_overrides_it(launch, write):
    lines = ["\ufeff# keys", "", "PLAIN=a=b # why", "export SPACED = c ", 'DOUBLE="d #\\ne"', "SINGLE='f\\n'"]
    write("\r\n".join([*lines, "BLANK=", "BOTH=file", "DROPPED=file"]), ".env")
    env = launch(file=".vscode/mcp.json", envFile="${workspaceFolder}/.env", env={"BOTH": "env", "DROPPED": None}).env
    expected = {"PLAIN": "a=b", "SPACED": "c", "DOUBLE": "d #\ne", "SINGLE": "f\\n", "BLANK": "", "BOTH": "env"}
    assert expected.items() <= env.items()
    assert "DROPPED" not in env


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_an_env_file_is_read_as_vs_code_reads_it(launch, write, line_end):
    lines = [
        "# keys",
        "FIRST=1",
        "source other.env",
        "DEBUG",
        "=x",
        "COLON: 2",
        'OPEN="a # b',
        'MIXED=a"#"b # c',
        "LAST=3",
    ]
    write(line_end.join(lines), ".env")
    added = launch(envFile=".env").env.items() - launch().env.items()
    assert dict(added) == {"FIRST": "1", "COLON": "2", "OPEN": '"a # b', "MIXED": 'a"#"b', "LAST": "3"}


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le"])
def test_an_env_file_that_is_not_utf8_is_pointed_to(entry, write, encoding):
    env_file = write(f"KEY={SECRET}".encode(encoding), ".env")
    with fails(Status.INVALID, f"{env_file}, line 1", "UTF-8") as error:
        Client.config(entry(command="server", envFile=".env"))
    assert SECRET not in error.message


@pytest.mark.parametrize("kind", [None, "http", "streamable-http", "streamableHttp", "streamable_http", "remote"])
def test_a_url_is_reached_with_its_headers(entry, http_server, kind):
    headers = {"Authorization": "Bearer ${env:SET}", "X-Version": 2, "X-None": None}
    Client.config(entry(type=kind, url=http_server.url + "/${SET}", headers=headers)).list_tools()
    request = http_server.expect("tools/list")
    assert request.path == "/mcp/value"
    assert [request.headers[name] for name in headers] == ["Bearer value", "2", None]


@pytest.mark.parametrize(
    ("reference", "words"),
    [
        ("${UNSET}", "UNSET is not set"),
        ("${env:UNSET}", "UNSET is not set"),
        ("${input:api-key}", "${input:api-key}"),
        ("${config:python.path}", "${config:python.path} is not supported"),
        ("${workspaceFolder:web}", 'no folder "web"'),
        ("${file}", "${file} is known only to an editor"),
        ("${workspaceFolder}", "no workspace folder was given"),
        ("${UNSET:-${SET}}", "inside another"),
        (f"${{UNSET:={SECRET}}}", "${UNSET:…}"),
        (f"${{!{SECRET}}}", "no variable's name"),
    ],
)
def test_a_variable_that_cannot_be_filled_in_is_named_with_its_line(entry, reference, words):
    with fails(Status.INVALID, "line 6", '"only"', '"env"', words) as error:
        Client.config(entry(command="server", env={"KEY": f"{SECRET}{reference}"}))
    assert SECRET not in error.message


def test_variables_cannot_swell_a_file_without_bound(entry, monkeypatch):
    monkeypatch.setenv("LONG", "x" * 100_000)
    with fails(Status.INVALID, "limit"):
        Client.config(entry(command="server", args=["${LONG}"] * 1000))


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({}, 'neither a "command" nor a "url"'),
        ({"command": "server", "url": SECRET}, 'both a "command" and a "url"'),
        ({"type": "http", "command": SECRET}, '"url" is missing'),
        ({"command": "${EMPTY}"}, '"command" is missing or empty'),
        ({"command": {"name": SECRET}}, 'in "command", a string was expected'),
        ({"command": []}, '"command" is missing or empty'),
        ({"settings": {"token": SECRET}}, "an extension that Zed itself must run"),
        ({"tcp": SECRET}, '"tcp" is not supported'),
        ({"command": "server", "args": SECRET}, '"args" must be an array'),
        ({"command": "server", "args": [f"{SECRET}\0"]}, "NUL"),
        ({"command": "server", "env": [f"KEY={SECRET}"]}, '"env" must be an object'),
        ({"command": "server", "env": {f"KEY={SECRET}": ""}}, "name"),
        ({"command": "server", "envFile": "missing.env"}, "missing.env"),
        ({"command": "server", "sandboxEnabled": True}, '"sandboxEnabled" is not supported'),
        ({"type": "ws", "url": SECRET}, '"ws" is not supported'),
        ({"url": SECRET, "headersHelper": SECRET}, '"headersHelper" is not supported'),
        ({"url": f"unix:///run/server.sock?key={SECRET}"}, "http"),
        ({"url": "http://127.0.0.1:0", "headers": {"X-Key": f"{SECRET}\n"}}, "X-Key"),
        ({"url": "http://127.0.0.1:0", "headers": {f"Authorization: Bearer {SECRET}": ""}}, "name"),
    ],
)
def test_an_entry_that_cannot_be_used_says_why_without_its_values(entry, fields, words):
    with fails(Status.INVALID, words) as error:
        Client.config(entry(**fields))
    assert SECRET not in error.message
