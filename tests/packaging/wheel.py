"""The wheel, installed outside the checkout with no cargo in PATH, and `pip install` from the git URL."""

import os
import re
import shutil
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from support import servers
from support.consumer import QUICK_BUILD, snapshot_repository
from support.programs import ROOT, assert_the_sprint_ran, run

BINDING = ROOT / "bindings/python"
WHEEL = Path(os.environ["WHEEL"])
VERSION = WHEEL.name.split("-")[1]
PIP = (sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check")
BARE = {"PATH": os.defpath, "MCP_LISTEN_LIBRARY": "", "PYTHONPATH": ""}


def install(folder, *arguments, **env):
    """Gives the bin folder of a new environment that has only this package."""
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    run(*PIP, f"--python={folder}/bin/python", "install", *arguments, **env)
    return folder / "bin"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    assert not shutil.which("cargo", path=BARE["PATH"])
    return install(tmp_path_factory.mktemp("a venv"), "--no-index", WHEEL, **BARE)


def test_the_readme_shows_the_examples_that_run_here():
    examples = [example.read_text() for example in BINDING.glob("examples/*.py")]
    shown = re.findall(r"```python\n(.*?)```", (BINDING / "README.md").read_text(), re.DOTALL)
    assert [any(code in example for example in examples) for code in shown] == [True] * 3


def test_the_first_example_prints_the_board_until_ctrl_c(installed, tmp_path):
    command = [installed / "python", shutil.copy(BINDING / "examples/follow.py", tmp_path), *servers.command("rust")]

    def take_ctrl_c():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(command, env=BARE, stdout=subprocess.PIPE, text=True, preexec_fn=take_ctrl_c) as example:
        shown = [example.stdout.readline() for _ in servers.TASKS]
        example.send_signal(signal.SIGINT)
    assert ("".join(shown).strip(), example.returncode) == (servers.board_text(), -signal.SIGINT)


def assert_runs_the_async_example(installed):
    assert_the_sprint_ran(run(installed / "python", BINDING / "examples/sprint.py", *servers.command("rust"), **BARE))


def test_the_async_example_runs_the_sprint(installed):
    assert_runs_the_async_example(installed)


def test_the_timer_example_shows_the_board(installed):
    host = "import sys, time, timer\nshown = []\ntick, close = timer.follow(sys.argv[1:], shown.append)\n"
    host += "while not shown: time.sleep(tick())\nclose()\nprint(*shown, end='')"
    output = run(installed / "python", "-B", "-c", host, *servers.command("rust"), cwd=BINDING / "examples", **BARE)
    assert output == servers.board_text()


def test_mcp_tail_is_installed_and_all_have_one_version(installed):
    assert run(installed / "mcp-tail", "--version", **BARE).split() == ["mcp-tail", VERSION]
    assert run(installed / "python", "-c", "import mcp_listen as m; print(m.__version__)", **BARE).strip() == VERSION


def test_the_wheel_has_licences_and_type_hints_and_needs_nothing():
    with zipfile.ZipFile(WHEEL) as wheel:
        names = {Path(name).name for name in wheel.namelist()}
        assert {"LICENSE-APACHE", "LICENSE-MIT", "THIRD-PARTY-NOTICES", "py.typed"} <= names
        assert b"Requires-Dist" not in wheel.read(f"mcp_listen-{VERSION}.dist-info/METADATA")


@pytest.mark.timeout(1200)
def test_pip_builds_it_from_the_git_url(tmp_path):
    # Without HTTP the build takes a third of the time, and what is tested here is the same.
    cargo = tmp_path / "cargo"
    cargo.write_text('#!/bin/sh\n[ "$1" = build ] && set -- "$@" --no-default-features\nexec cargo "$@"\n')
    cargo.chmod(0o755)
    url = snapshot_repository(tmp_path / "repository")
    installed = install(tmp_path / "venv", f"git+{url}", CARGO=str(cargo), **QUICK_BUILD)
    assert_runs_the_async_example(installed)
    assert VERSION in run(installed / "mcp-tail", "--version", **BARE)
