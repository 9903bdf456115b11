"""One run of one client against a server of its own."""

import json
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from .clients import ROOT, Client
from .process import DEADLINE_SECONDS, Process, running
from .servers import serving

# Fewer than a queue holds, and no more than a filter's URIs, so that no stall can lose or coalesce one.
SMOKE_SIZE = 100


class TrialError(Exception):
    """A client failed, or did not do the work that it was to be measured on."""


@dataclass(frozen=True)
class Figure:
    """Smaller is better."""

    label: str
    value: float
    # Side by side, the least ratio of the rival's figure to ours. Alone, the most that the figure may be.
    target: float | None = None


@dataclass
class Outcome:
    client: dict[str, Any]
    started_ns: int
    private_kib: int
    peak_kib: int
    server: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Trial:
    client: Client
    transport: str
    smoke: bool
    env: Mapping[str, str] = field(default_factory=dict)

    def sized(self, size: int) -> int:
        return min(size, SMOKE_SIZE) if self.smoke else size

    def run(self, workload: str, count: int, argument: str = "") -> Outcome:
        with self.after(workload, count, argument) as (_, outcome):
            return outcome

    @contextmanager
    def after(self, workload: str, count: int, argument: str) -> Iterator[tuple[Process, Outcome]]:
        """Gives the client at rest after its work. The server's report is filled in when the block ends."""
        with serving(self.transport) as target:
            command = [str(ROOT / self.client.program), target.address, workload, str(count), argument]
            started_ns = time.monotonic_ns()
            with running(command, {**self.env, **target.env}) as process:
                outcome = Outcome(_read_json(process), started_ns, process.private_kib(), process.peak_kib())
                yield process, outcome
                process.stdin.close()
                outcome.server = _read_json(process)
                # It stops its own server, if it has one.
                process.stdout.read()


def require(condition: bool, complaint: str) -> None:
    if not condition:
        raise TrialError(complaint)


def _read_json(process: Process) -> dict[str, Any]:
    line = process.stdout.readline()
    require(line.endswith("\n"), f"the client failed, or took more than {DEADLINE_SECONDS} s")
    value: dict[str, Any] = json.loads(line)
    return value
