"""Builds and runs C programs that use the library, as a user of a package or of another system would."""

import contextlib
import os
import subprocess
from pathlib import Path

from support import servers

ROOT = Path(__file__).resolve().parents[2]
SPRINT = ROOT / "examples" / "sprint.c"
STRICT = ("-std=c99", "-Wall", "-Wextra", "-Werror")


def run(*command, cwd=None, stdin="", **env):
    """The output of a command that has to succeed, and that cannot find the library through our environment."""
    inherited = {name: value for name, value in os.environ.items() if name not in ("LD_LIBRARY_PATH", "MAKEFLAGS")}
    done = subprocess.run(command, cwd=cwd, env=inherited | env, input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, f"{command} exited with {done.returncode}:\n{done.stdout}{done.stderr}"
    return done.stdout


@contextlib.contextmanager
def fresh_board(transport, stdio_command=None):
    """The arguments that point an example at a new sprint board."""
    if transport == "stdio":
        yield stdio_command or servers.command("rust")
    else:
        with servers.HttpServer("rust") as server:
            yield [server.url]


def assert_runs_the_sprint(*program, transport="stdio", **env):
    with fresh_board(transport) as board:
        assert_the_sprint_ran(run(*program, *board, **env))


def assert_the_sprint_ran(output):
    boards = [servers.board_text(*servers.TASKS[:done]) for done in range(len(servers.TASKS) + 1)]
    assert output.strip().split("\n\n") == boards


def needed_libraries(program):
    lines = run("readelf", "--dynamic", program).splitlines()
    return [line.split("[")[1].rstrip("]") for line in lines if "(NEEDED)" in line]


def exported_symbols(library):
    return run("nm", "--dynamic", "--defined-only", "--format=just-symbols", library).split()
