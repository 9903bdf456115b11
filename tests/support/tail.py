"""Runs mcp-tail, which is also the host for tests that need a process with an environment of its own."""

import json
import subprocess

from support.abi import ROOT
from support.waiting import PATIENCE_S, in_background

MCP_TAIL = ROOT / "target/tools/mcp-tail"


def run_tail(*arguments, **how):
    """For a run that ends by itself."""
    how = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **how}
    return subprocess.run([MCP_TAIL, *arguments], encoding="utf-8", timeout=PATIENCE_S, **how)


class Tail:
    """A running mcp-tail. A context manager."""

    def __init__(self, *arguments):
        # A test run that was started in the background ignores SIGINT, and would pass that on.
        command = ["env", "--default-signal=INT", MCP_TAIL, *arguments]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)

    def line(self):
        line = in_background(self.process.stdout.readline).result()
        assert line, f"mcp-tail has ended: {self.end()}"
        return line.decode().removesuffix("\n")

    def words(self):
        """The next line for a person, without its time."""
        return " ".join(self.line().split()[1:])

    def event(self):
        """The next JSON line, without its time."""
        event = json.loads(self.line())
        del event["time"]
        return event

    def until(self, name):
        """The next JSON line of that event."""
        return next(event for event in iter(self.event, None) if event["event"] == name)

    def end(self):
        """Waits for the exit. Returns its status and all of stderr."""
        return self.process.wait(PATIENCE_S), self.process.stderr.read().decode()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.process:
            self.process.kill()
