"""How a stdio server is started, and what becomes of all that it writes."""

import os
import shlex
import threading

import pytest

from support.abi import Status
from support.library import Client, fails
from support.steps import BOARD, READ, assert_live_and_empty, catch_up, listening, numbered
from support.waiting import PATIENCE_S


@pytest.fixture
def server(stdio_server):
    return stdio_server


def environment_given(server, tmp_path, **options):
    catch_up(Client.stdio(server.command_after(f"cat /proc/$$/environ > {tmp_path}/env"), **options))
    return [entry.partition("=")[::2] for entry in (tmp_path / "env").read_text().split("\0") if entry]


def test_the_command_starts_with_the_first_call_and_serves_all_later_ones(server, scripted):
    client = server.client()
    catch_up(scripted("stdio").client())
    assert server.processes == []
    for call in [client.start.call_tool(name) for name in numbered(20)]:
        call.result()
    assert len(server.processes) == 1


def test_arguments_reach_the_command_untouched(server, tmp_path):
    arguments = ["two words", "", '"quoted" $HOME *', "設計"]
    catch_up(Client.stdio([*server.command_after(f'printf "%s\\n" "$@" > {tmp_path}/args'), "name", *arguments]))
    assert (tmp_path / "args").read_text().splitlines() == arguments


def test_the_hosts_secrets_stay_with_the_host(server, tmp_path, monkeypatch):
    monkeypatch.setenv("HOST_SECRET", "hush")
    given = environment_given(server, tmp_path, env={"API_KEY": "a=b c", "HOME": str(tmp_path)})
    assert {("API_KEY", "a=b c"), ("PATH", os.environ["PATH"])} <= set(given)
    assert [value for name, value in given if name == "HOME"] == [str(tmp_path)]
    assert "HOST_SECRET" not in dict(given)


def test_an_option_passes_the_whole_environment(server, tmp_path, monkeypatch):
    monkeypatch.setenv("HOST_SECRET", "hush")
    given = environment_given(server, tmp_path, inherit_env=True, env={"API_KEY": "k"})
    assert {("HOST_SECRET", "hush"), ("API_KEY", "k")} <= set(given)


def test_the_command_runs_in_the_given_directory_and_may_be_relative_to_it(server, tmp_path):
    script = tmp_path / "serve"
    script.write_text(f"#!/bin/sh\nexec {shlex.join(server.command)}\n")
    script.chmod(0o755)
    catch_up(Client.stdio(["./serve"], cwd=tmp_path))
    assert os.readlink(f"/proc/{server.processes[0].pid}/cwd") == str(tmp_path)


def test_the_command_is_looked_for_in_the_configured_path(server, tmp_path):
    (tmp_path / "board-server").symlink_to("/bin/sh")
    _, *arguments = server.command_after("true")
    assert Client.stdio(["board-server", *arguments], env={"PATH": tmp_path}).call_tool("ship").text == "ship"


def test_a_command_that_is_not_found_shows_the_path_that_was_searched(tmp_path):
    with fails(Status.UNREACHABLE, "board-server", str(tmp_path)):
        Client.stdio(["board-server"], env={"PATH": tmp_path}).listen(BOARD)


def test_a_directory_that_does_not_exist_is_named(server, tmp_path):
    with fails(Status.UNREACHABLE, str(tmp_path / "gone")):
        server.client(cwd=tmp_path / "gone").listen(BOARD)


def test_a_command_that_exits_at_once_gives_its_status_and_its_last_words():
    with fails(Status.UNREACHABLE, "missing API_KEY", "37"):
        Client.stdio(["sh", "-c", "printf 'missing API_KEY' >&2; exit 37"]).listen(BOARD)


@pytest.mark.parametrize(
    "noise", [b"Board server v1 ready\n", b"\n\r\n  \n", b"caf\xe9 \0\n", b'{"level": 30}\n[1]\n7\n']
)
def test_banners_blank_lines_and_logs_on_stdout_are_skipped(server, noise):
    server.on("*", lambda request: (request.write(noise), server.serve(request)))
    sub, stream = listening(server.client(), server, BOARD)
    stream.write(noise)
    assert_live_and_empty(sub, server)


def test_a_megabyte_of_stderr_is_drained_kept_from_the_host_and_its_tail_reported(server, capfd):
    chatter = "yes chatter | head -c 1000000 >&2; echo last words >&2"
    sub, stream = listening(Client.stdio(server.command_after(chatter)), server, BOARD)
    stream.drop()
    with fails(Status.LOST, "last words") as error:
        sub.next()
    assert len(error.message) < 20_000
    assert capfd.readouterr() == ("", "")


def test_a_large_request_and_a_large_answer_cross_without_deadlock(client, server):
    server.resources[BOARD] = "x" * 2_000_000
    calls = [client.start.read(BOARD), *(client.start.call_tool("t", {"a": "y" * 2_000_000}) for _ in range(2))]
    assert [len(call.result().text) for call in calls] == [2_000_000, 1, 1]


def test_a_request_cancelled_while_it_is_being_written_leaves_the_pipe_in_order(client, server):
    reading_again = threading.Event()
    server.once(READ, lambda _: reading_again.wait(PATIENCE_S))
    client.start.read(BOARD)
    server.expect(READ)
    with fails(Status.TIMEOUT):
        client.call_tool("large", {"a": "y" * 20_000_000}, timeout_ms=300)
    reading_again.set()
    assert client.call_tool("ship").text == "ship"
    assert len(server.processes) == 1
