"""How mcp-tail ends, and with which status."""

import os
import signal

import pytest

from support.tail import Tail, run_tail
from support.waiting import wait_until

CLEANLY = (0, "")
URI = "note://a"


def test_help_and_version_go_to_stdout():
    help_, version = run_tail("--help"), run_tail("--version")
    assert (help_.returncode, version.returncode) == (0, 0)
    assert help_.stdout.startswith("Usage: mcp-tail")
    assert version.stdout.startswith("mcp-tail 0.")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "give a URL"),
        (["--nonsense"], "--nonsense"),
        (["npx", "server"], "after --"),
        (["http://127.0.0.1:0", "--", "server"], "not two"),
        (["--list"], "--config"),
        (["--count", "0"], "--count"),
        (["--poll", "1,5"], "seconds"),
        (["--timeout", "nan"], "seconds"),
        (["--header", "Bearer token"], "NAME: VALUE"),
        (["--env", "=value"], "NAME=VALUE"),
        (["127.0.0.1/mcp"], "http"),
        (["--config", "missing.json"], "missing.json"),
    ],
)
def test_a_mistake_is_2(arguments, words):
    run = run_tail(*arguments)
    assert (run.returncode, run.stdout) == (2, "")
    assert words in run.stderr


@pytest.mark.parametrize(
    ("answer", "status", "words"),
    [
        (lambda request: request.refuse(-32603, "out of order"), 1, "out of order"),
        (lambda request: request.respond(503), 3, "503"),
        (lambda request: request.respond(401), 4, "401"),
        (lambda request: request.respond(200, b"<html>", {"Content-Type": "text/html"}), 5, "text/html"),
    ],
    ids=["a refusal", "a gateway's error", "a demand for credentials", "a web page"],
)
def test_each_kind_of_failure_has_its_status(http_server, answer, status, words):
    http_server.on("*", answer)
    run = run_tail(http_server.url)
    assert (run.returncode, run.stdout) == (status, "")
    assert words in run.stderr


def test_a_server_that_is_silent_down_or_missing_is_3(http_server):
    http_server.hold("*")
    assert run_tail(http_server.url, "--timeout", "0.1").returncode == 3
    http_server.stop()
    assert run_tail(http_server.url).returncode == 3
    assert run_tail("--", "no-such-command").returncode == 3


def test_count_ends_it_after_that_many_changes(http_server):
    with Tail(http_server.url, "--json", "--count", "2", "-r", URI, "--tools") as tail:
        tail.until("synced")
        http_server.touch(URI)
        http_server.touch_list("tools")
        assert [tail.event(), tail.event()] == [{"event": "changed", "uri": URI}, {"event": "changed", "list": "tools"}]
        assert tail.end() == CLEANLY


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["Ctrl-C", "SIGTERM"])
def test_a_signal_ends_it_cleanly_and_its_command_too(stdio_server, number):
    with Tail("--json", "--", *stdio_server.command) as tail:
        tail.until("synced")
        tail.process.send_signal(number)
        assert tail.end() == CLEANLY
    with pytest.raises(ProcessLookupError):
        os.kill(stdio_server.processes[0].pid, 0)


def test_ctrl_c_ends_the_wait_for_a_silent_server(http_server):
    http_server.hold("*")
    with Tail(http_server.url, "--timeout", "600") as tail:
        http_server.expect("server/discover")
        tail.process.send_signal(signal.SIGINT)
        assert tail.end() == CLEANLY


def test_ctrl_c_ends_a_write_that_nobody_takes(http_server):
    http_server.resources[URI] = "a long line\n" * 100_000
    with Tail(http_server.url, "--fetch", "-r", URI) as tail:
        wait_until(lambda: "a long line" in tail.line())
        tail.process.send_signal(signal.SIGINT)
        assert tail.end() == CLEANLY


def test_a_closed_pipe_ends_it_although_the_server_is_quiet(http_server):
    with Tail(http_server.url, "--json") as tail:
        tail.until("synced")
        tail.process.stdout.close()
        assert tail.end() == CLEANLY


def test_a_pipe_that_was_never_read_ends_it_too(http_server):
    reader, writer = os.pipe()
    os.close(reader)
    run = run_tail(http_server.url, stdout=writer)
    os.close(writer)
    assert (run.returncode, run.stderr) == CLEANLY


def test_output_that_cannot_be_written_is_1(http_server):
    with open("/dev/full", "w") as full:
        run = run_tail(http_server.url, stdout=full)
    assert run.returncode == 1
    assert "cannot write" in run.stderr
