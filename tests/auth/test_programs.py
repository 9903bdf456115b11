"""The example and mcp-tail, run as a user runs them, against a server on the Python SDK."""

import os
import pty
import re
import subprocess

import pytest

from support import servers
from support.abi import ROOT
from support.browser import Browser, run_with_browser
from support.tail import MCP_TAIL, run_tail
from support.waiting import PATIENCE_S, in_background


@pytest.fixture(scope="module")
def url():
    with servers.HttpServer("oauth") as server:
        yield server.url


def test_the_example_asks_only_in_its_first_run(url):
    runs = [run_with_browser(ROOT / "target/examples/sign-in", url) for _ in range(2)]
    assert [(len(browser.opened), output) for browser, output in runs] == [(n, servers.board_text()) for n in (1, 0)]


def test_the_docs_show_the_example():
    (shown,) = re.findall(r"```c\n(.*?)```", (ROOT / "docs/signing-in.md").read_text(), re.DOTALL)
    assert shown in (ROOT / "examples/sign-in.c").read_text()


class Terminal:
    """mcp-tail at a terminal. A context manager."""

    def __init__(self, *arguments):
        self._keyboard, theirs = pty.openpty()
        self._screen = os.fdopen(self._keyboard)
        self.process = subprocess.Popen([MCP_TAIL, *arguments], stdin=theirs, stdout=theirs, stderr=theirs)
        os.close(theirs)

    def line_with(self, words):
        return in_background(lambda: next(line for line in self._screen if words in line)).result().strip()

    def type(self, line):
        os.write(self._keyboard, f"{line}\n".encode())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.process, self._screen:
            self.process.kill()


class TestMcpTail:
    def test_it_signs_in_at_a_terminal_and_not_elsewhere_and_signs_out(self, url):
        def exits_for_want_of_a_terminal():
            run = run_tail(url, stdin=subprocess.DEVNULL)
            return run.returncode == 4 and "at a terminal" in run.stderr

        assert exits_for_want_of_a_terminal()
        with Terminal(url) as terminal:
            Browser().visit(terminal.line_with("http://"))
            terminal.line_with("pushed")
        with Terminal(url) as terminal:
            assert "connected" in terminal.line_with("")
        assert run_tail(url, "--sign-out").returncode == 0
        assert exits_for_want_of_a_terminal()

    def test_the_redirect_can_be_pasted(self, url):
        with Terminal(url) as terminal:
            redirect = Browser().redirect_of(terminal.line_with("http://"))
            terminal.type("something else")
            terminal.line_with("does not answer this sign-in")
            terminal.type(redirect)
            terminal.line_with("pushed")

    def test_it_has_the_device_grant(self, url):
        with Terminal(url, "--device") as terminal:
            verification_url = terminal.line_with("http://")
            assert verification_url.endswith(terminal.line_with("The code is").split()[-1])
            Browser().visit(verification_url)
            terminal.line_with("pushed")

    def test_it_can_be_stopped_while_it_waits(self, url):
        with Terminal(url) as terminal:
            terminal.line_with("paste")
            terminal.process.terminate()
            assert terminal.process.wait(PATIENCE_S) == 0

    def test_it_asks_again_when_the_grant_ends(self, site):
        site.issuer.clients["tail"] = {}
        with Terminal(site.server.url, "--client-id", "tail") as terminal:
            for _ in range(2):
                Browser().visit(terminal.line_with("http://"))
                terminal.line_with("pushed")
                site.issuer.revoke_everything()
                site.server.restart()
