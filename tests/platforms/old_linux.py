"""The archive's library on a real glibc 2.17, with no pidfds: every older way of starting and watching a server."""

import os
import shlex
from pathlib import Path

import pytest

from support.programs import SPRINT, STRICT, assert_runs_the_sprint, run

HERE = Path(__file__).parent
PREFIX = Path(os.environ["INSTALLED"])
GLIBC = Path(os.environ["OLD_GLIBC"])


@pytest.fixture(scope="module")
def on_old_linux(tmp_path_factory):
    """Compiles a program, and gives the command that runs it there."""
    folder = tmp_path_factory.mktemp("old-linux")
    run("cc", *STRICT, HERE / "without_pidfd.c", "-o", folder / "without_pidfd")

    def build(source):
        program = folder / source.stem
        compiler = shlex.split(os.environ["PLATFORM_CC"])
        run(*compiler, *STRICT, source, f"-I{PREFIX}/include", f"-L{PREFIX}/lib", "-lmcp_listen", "-o", program)
        return folder / "without_pidfd", GLIBC / "ld-2.17.so", "--library-path", f"{GLIBC}:{PREFIX}/lib", program

    return build


@pytest.fixture(scope="module")
def last_words(on_old_linux):
    """What is reported of a shell script, run by a host that has descriptor 77 open and ignores SIGHUP."""
    host = ("bash", "-c", 'trap "" HUP; exec "$@" 77</dev/null', "host", *on_old_linux(HERE / "launch.c"))
    return lambda script, *cwd: run(*host, *cwd, stdin=f"sh\0-c\0{script}\0")


def test_the_sprint_runs(on_old_linux, transport):
    assert_runs_the_sprint(*on_old_linux(SPRINT), transport=transport)


def test_an_exit_is_noticed_while_a_grandchild_holds_the_pipes(last_words):
    assert "exited with status 3" in last_words("sleep 600 & exit 3")


def test_the_server_starts_in_its_directory(last_words, tmp_path):
    folder = tmp_path / "a $folder"
    folder.mkdir()
    assert f"in {folder}." in last_words('echo "in $(pwd -P)." >&2', folder)


def test_the_server_gets_none_of_the_host_s_descriptors(last_words):
    assert "77 is closed" in last_words("[ -e /proc/self/fd/77 ] || echo 77 is closed >&2")


def test_the_server_ignores_none_of_the_signals_that_the_host_does(last_words):
    assert "was killed by signal 1" in last_words("kill -HUP $$")
