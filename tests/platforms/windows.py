"""The Windows build, under Wine. The server on stdio is a Windows program too: the Go SDK's."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support import servers
from support.browser import run_with_browser
from support.programs import ROOT, SPRINT, STRICT, assert_the_sprint_ran, fresh_board, run

HERE = Path(__file__).parent
PREFIX = Path(os.environ["INSTALLED"])
BOARD = Path(os.environ["WINDOWS_BOARD"])
# Debian's Wine aborts if TMPDIR is set.
IN_CHROOT = (ROOT / "scripts/in-chroot", "env", "--unset=TMPDIR")
WINE_SETTINGS = {
    "WINEPREFIX": str(ROOT / "target/wine"),
    "WINEDEBUG": "-all",
    "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe=",
}
SHARED = (PREFIX / "lib/libmcp_listen.dll.a",)
STATIC = run("pkg-config", "--libs", "mcp_listen_static", PKG_CONFIG_PATH=f"{PREFIX}/lib/pkgconfig").split()

AWKWARD_ARGUMENTS = [
    *("plain", "", "two words", "a,b;c=d", "日本語", "C:\\a folder\\", 'a "quote"', 'back\\"slash', '{"json": "\\\\"}'),
    *("100%", "%PATH%", "!PATH!", "^caret", "(a|b)", "a&echo>injected", '"&echo>injected&"', '\\"&echo>injected'),
]


@pytest.fixture(scope="module", autouse=True)
def _wine_server():
    """Wine's own processes start here, or they would inherit a test's pipes and hold them open."""
    Path(WINE_SETTINGS["WINEPREFIX"]).mkdir(exist_ok=True)
    quiet = {"env": os.environ | WINE_SETTINGS, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    subprocess.run([*IN_CHROOT, "sh", "-c", "wineserver --persistent && wineboot --init"], check=True, **quiet)
    yield
    subprocess.run([*IN_CHROOT, "wineserver", "--kill"], check=True, **quiet)


class Folder:
    """Holds the DLL and the server, and has a space in its name, as C:\\Program Files does."""

    def __init__(self, path):
        self.path = path
        path.mkdir()
        for file in (BOARD, *(PREFIX / "bin").iterdir()):
            (path / file.name).symlink_to(file)

    def compile(self, source, *flags, output=None):
        includes = (f"-I{PREFIX}/include", f"-I{ROOT}/examples")
        output = output or f"{source.stem}.exe"
        run(os.environ["PLATFORM_CC"], *STRICT, *includes, source, *flags, "-o", output, cwd=self.path)

    def run(self, *command, stdin=""):
        """The folder is in PATH."""
        return run(*IN_CHROOT, "wine", *command, cwd=self.path, stdin=stdin, WINEPATH=f"Z:{self.path}", **WINE_SETTINGS)

    def write_npm_shim(self, name, program):
        """As npm installs a command: a batch file, and beside it a shell script that Windows cannot run."""
        (self.path / f"{name}.cmd").write_bytes(f'@"%~dp0{program}" %*\r\n'.encode())
        (self.path / name).write_text("#!/bin/sh\n")

    def launch(self, *command, cwd=()):
        self.compile(HERE / "launch.c", *SHARED)
        return self.run("launch.exe", *cwd, stdin="".join(f"{word}\0" for word in command))


@pytest.fixture
def folder():
    """Inside the checkout, which the chroot can see."""
    path = BOARD.parent / "test folder"
    shutil.rmtree(path, ignore_errors=True)
    return Folder(path)


def test_the_sprint_runs(folder, transport):
    folder.compile(SPRINT, *SHARED)
    with fresh_board(transport, ["board"]) as board:
        assert_the_sprint_ran(folder.run("sprint.exe", *board))


def test_a_loop_is_woken_by_the_socket_exactly_when_a_callback_is_due(folder, transport):
    folder.compile(HERE / "pump.c", *SHARED, "-lws2_32")
    with fresh_board(transport, ["board"]) as board:
        assert folder.run("pump.exe", *board) == "2 updates, 2 results\n"


def test_mcp_tail_runs(folder):
    [version] = run("pkg-config", "--modversion", "mcp_listen", PKG_CONFIG_PATH=f"{PREFIX}/lib/pkgconfig").split()
    assert version in folder.run("mcp-tail.exe", "--version")


def test_a_sign_in_is_kept_under_dpapi(folder):
    folder.compile(ROOT / "examples/sign-in.c", *SHARED)
    users = Path(WINE_SETTINGS["WINEPREFIX"]) / "drive_c/users"
    for earlier in users.glob("*/AppData/Local/mcp-listen"):
        shutil.rmtree(earlier)
    with servers.HttpServer("oauth") as server:
        command, env = (*IN_CHROOT, "wine", "sign-in.exe", server.url), os.environ | WINE_SETTINGS
        runs = [run_with_browser(*command, cwd=folder.path, env=env) for _ in range(2)]
    assert [(len(browser.opened), output) for browser, output in runs] == [(n, servers.board_text()) for n in (1, 0)]
    (stored,) = users.glob("*/AppData/Local/mcp-listen/sign_in_exe-*/*.json")
    assert json.loads(stored.read_text())["protection"] == "dpapi"


def test_npx_is_found_as_npx_cmd(folder):
    folder.compile(SPRINT, *SHARED)
    folder.write_npm_shim("npx", "board.exe")
    assert_the_sprint_ran(folder.run("sprint.exe", "npx"))


@pytest.mark.parametrize("program", ["arguments", "shim"])
def test_arguments_arrive_as_they_were_given(folder, program):
    folder.compile(HERE / "arguments.c", "-municode")
    folder.write_npm_shim("shim", "arguments.exe")
    cwd = folder.path / "cwd"
    cwd.mkdir()

    assert "exited with status 0" in folder.launch(program, *AWKWARD_ARGUMENTS, cwd=["cwd"])
    assert (cwd / "arguments").read_bytes().decode("utf-16-le").split("\0")[:-1] == AWKWARD_ARGUMENTS
    assert [file.name for file in cwd.iterdir()] == ["arguments"]


def test_a_line_break_is_never_passed_to_a_batch_file(folder):
    folder.write_npm_shim("npx", "board.exe")
    assert "cannot hold a line break" in folder.launch("npx", "a\necho>injected")


def test_a_missing_command_is_reported_with_the_path_searched(folder):
    error = folder.launch("npx")
    assert error.startswith("MCP_UNREACHABLE") and "`npx` was not found in PATH" in error and "test folder" in error


def test_the_whole_tree_is_stopped_and_never_had_the_host_s_handles(folder):
    folder.compile(HERE / "tree.c", *SHARED)
    assert folder.run("tree.exe").splitlines() == ["the grandchild was stopped", "the host's event was out of reach"]


def test_the_dll_stays_mapped_but_a_plugin_with_its_own_copy_unloads(folder):
    folder.compile(HERE / "unload.c")
    folder.compile(HERE / "plugin.def", "-shared", "-static-libgcc", "-s", *STATIC, output="plugin.dll")
    assert folder.run("unload.exe", "mcp_listen.dll", "board") == "mapped\n"
    assert folder.run("unload.exe", "plugin.dll", "board") == "unmapped\n"
