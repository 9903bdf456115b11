"""The examples of each release, built against that release's header, run on today's library.

The folders beside this file hold them as they were released, and never change.
"""

import subprocess
from pathlib import Path

import pytest

from support.abi import ROOT
from support.board import complete
from support.deployments import OverHttp
from support.servers import TASKS, board_text
from support.waiting import PATIENCE_S, wait_until

LIBRARIES = ROOT / "target/release"


@pytest.fixture(params=["0.1.0"])
def build(request, tmp_path):
    def program(name):
        source = Path(__file__).with_name(request.param) / f"{name}.c"
        link = [f"-L{LIBRARIES}", f"-Wl,-rpath,{LIBRARIES}", "-lmcp_listen", "-pthread"]
        subprocess.run(["cc", f"-I{source.parent}", source, "-o", tmp_path / name, *link], check=True)
        return tmp_path / name

    return program


@pytest.fixture
def board():
    with OverHttp("rust") as server:
        yield server


def test_the_sprint_is_finished(build, board):
    sprint = subprocess.run([build("sprint"), board.url], capture_output=True, text=True, timeout=PATIENCE_S)
    assert (sprint.returncode, sprint.stdout.endswith(f"{board_text(*TASKS)}\n")) == (0, True)


@pytest.mark.parametrize("name", ["watch", "follow", "keep-following"])
def test_a_change_is_printed(build, board, tmp_path, name):
    log = tmp_path / "log"
    with log.open("w") as output, subprocess.Popen([build(name), board.url], stdout=output) as program:
        try:
            wait_until(lambda: board_text() in log.read_text())
            complete(board.client(), "design")
            wait_until(lambda: board_text("design") in log.read_text())
        finally:
            program.kill()
