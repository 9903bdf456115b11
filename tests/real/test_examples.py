"""The C examples, run as a user runs them."""

import subprocess

import pytest

from support.abi import ROOT
from support.board import complete, enable_reports
from support.deployments import against, over_both
from support.servers import CURRENT, TASKS, board_text
from support.waiting import PATIENCE_S, wait_until

EXAMPLES = ("watch", "follow", "sprint", "keep-following", "collection")
WHOLE_SPRINT = "".join(f"\n{board_text(*TASKS[:count])}\n" for count in range(len(TASKS) + 1))


class Example:
    """A running example. Its stdout and stderr go to one file, which is read from front to back."""

    def __init__(self, name, arguments, log):
        self._log = log
        self._read = 0
        with log.open("w") as output:
            self.process = subprocess.Popen(program(name, arguments), stdout=output, stderr=output)

    def prints(self, text):
        wait_until(lambda: text in self._log.read_text()[self._read :], f"{text!r} in {self._log}")
        self._read = self._log.read_text().index(text, self._read) + len(text)

    def exit_status(self):
        return self.process.wait(PATIENCE_S)


def program(name, arguments):
    return [ROOT / "target" / "examples" / name, *arguments]


def run(name, arguments):
    return subprocess.run(program(name, arguments), capture_output=True, text=True, timeout=PATIENCE_S)


@pytest.fixture
def start(real, tmp_path):
    """Starts an example against the test's server, and waits for its first board or for `first`."""
    started = []

    def start_example(name, first=None):
        started.append(example := Example(name, real.arguments, tmp_path / f"{name}.log"))
        example.prints(first or board_text())
        return example

    yield start_example
    for example in started:
        example.process.kill()
        example.process.wait()


@against(*over_both(*CURRENT))
def test_the_sprint_prints_each_board_up_to_the_finished_one(real):
    sprint = run("sprint", real.arguments)

    assert (sprint.returncode, sprint.stdout, sprint.stderr) == (0, WHOLE_SPRINT, "")


@against(*over_both("python-1.30", "typescript-1.32"))
def test_the_sprint_is_told_that_a_server_is_older_and_finishes_with_a_watch(real):
    sprint = run("sprint", real.arguments)

    assert (sprint.returncode, sprint.stdout) == (0, WHOLE_SPRINT)
    assert sprint.stderr.startswith("MCP_UNSUPPORTED")


@against("rust http")
def test_follow_prints_the_board_and_the_tools_until_a_graceful_end(real, start):
    follow, client = start("follow"), real.client()
    follow.prints("complete_task")

    complete(client, "design")
    follow.prints(board_text("design"))
    enable_reports(client)
    follow.prints("sprint_report")
    client.call_tool("end_subscriptions", {})

    follow.prints("MCP_CLOSED")
    assert follow.exit_status() == 0


@against(*over_both("rust"))
def test_follow_fails_when_the_server_is_lost(real, start):
    follow = start("follow")
    follow.prints("complete_task")

    real.crash()

    follow.prints("MCP_LOST")
    assert follow.exit_status() == 1


@against("rust http")
def test_keep_following_catches_up_after_either_ending(real, start):
    example, client = start("keep-following"), real.client()

    client.call_tool("end_subscriptions", {})
    example.prints("MCP_CLOSED")
    complete(client, "design")
    example.prints(board_text("design"))

    real.kill()
    example.prints("MCP_LOST")
    example.prints("MCP_UNREACHABLE")
    real.start()
    complete(real.client(), "ship")
    example.prints(board_text("ship"))


@against(*over_both("rust"))
def test_keep_following_gives_up_on_an_older_server(real, start):
    example = start("keep-following")

    real.replace_with("typescript-1.32")

    example.prints("MCP_UNSUPPORTED")
    assert example.exit_status() == 1


@against("rust http", "typescript-1.32 http")
def test_watch_prints_the_current_board_across_a_restart(real, start):
    watch = start("watch")
    complete(real.client(), "design")
    watch.prints(board_text("design"))

    real.crash()
    complete(real.client(), "ship")

    watch.prints(board_text("ship"))


@against("rust http")
def test_collection_prints_resources_as_they_come_and_go(real, start):
    collection = start("collection", "2/2 ")
    enable_reports(real.client())
    collection.prints("3/3 board://report")
    real.crash()
    collection.prints("gone: board://report")


@pytest.mark.parametrize("name", ["watch", "keep-following"])
@against("rust stdio")
def test_a_dead_command_is_started_again(real, start, name):
    example = start(name)

    real.crash()

    example.prints(board_text())


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_explains_a_bad_command_line(name):
    no_arguments, bad_url = run(name, []), run(name, ["ftp://127.0.0.1/mcp"])

    assert (no_arguments.returncode, no_arguments.stderr[:6]) == (2, "usage:")
    assert bad_url.returncode == 1
    assert "http" in bad_url.stderr
