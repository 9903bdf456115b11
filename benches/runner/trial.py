"""One run of one client against a server of its own."""

import json
import re
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

TARGET = Path(__file__).resolve().parents[2] / "target"
SERVER = str(TARGET / "peers/release/bench-server")
TRANSPORTS = ("http", "stdio")
# Each client's command. The first is the one that the others are divided by.
CLIENTS = {
    "mcp-listen": [str(TARGET / "bench/bench-c")],
    "rmcp": [str(TARGET / "peers/release/bench-rmcp")],
}
DEADLINE_SECONDS = 120


class TrialError(Exception):
    """A client failed, or did not do the work that it was to be measured on."""


@dataclass(frozen=True)
class Outcome:
    client: dict[str, Any]
    server: dict[str, Any]
    started_ns: int
    resident_kib: int


@dataclass(frozen=True)
class Trial:
    client: str
    transport: str
    smoke: bool

    def __str__(self) -> str:
        return f"{self.client} over {self.transport}"

    def run(self, workload: str, count: int, argument: str = "") -> Outcome:
        with _server(self.transport) as target:
            command = [*CLIENTS[self.client], target, workload, str(count), argument]
            started_ns = time.monotonic_ns()
            with _running(command) as (pid, stdin, stdout):
                figures = self._read_json(stdout)
                resident_kib = _resident_kib(pid)
                stdin.close()
                return Outcome(figures, self._read_json(stdout), started_ns, resident_kib)

    def require(self, condition: bool, complaint: str) -> None:
        if not condition:
            raise TrialError(f"{self}: {complaint}")

    def _read_json(self, output: IO[str]) -> dict[str, Any]:
        line = output.readline()
        self.require(line.endswith("\n"), f"the client failed, or took more than {DEADLINE_SECONDS} s")
        value: dict[str, Any] = json.loads(line)
        return value


@contextmanager
def _running(command: list[str], *, ends_by_itself: bool = True) -> Iterator[tuple[int, IO[str], IO[str]]]:
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    watchdog = threading.Timer(DEADLINE_SECONDS, process.kill)
    watchdog.start()
    try:
        with process:
            assert process.stdin and process.stdout
            try:
                yield process.pid, process.stdin, process.stdout
            finally:
                if not ends_by_itself:
                    process.kill()
    finally:
        watchdog.cancel()


@contextmanager
def _server(transport: str) -> Iterator[str]:
    """Gives what a client connects to: a URL, or the command that it starts."""
    if transport == "stdio":
        yield SERVER
    else:
        with _running([SERVER, "--http"], ends_by_itself=False) as (_, _, stdout):
            yield stdout.readline().strip()


def _resident_kib(pid: int) -> int:
    # Exact, where /proc/PID/status is not.
    return int(re.findall(r"^Rss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.MULTILINE)[0])
