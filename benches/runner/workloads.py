"""The runs that figures are made of, and how each proves that it did the work."""

import json
import math
from dataclasses import dataclass, field
from typing import Any

from .trial import Outcome, Trial, require

PACED_URIS = 100


@dataclass(frozen=True)
class Burst:
    events: int
    uris: int
    # The rest of the server's script.
    script: dict[str, Any] = field(default_factory=dict)

    def events_for(self, trial: Trial) -> int:
        return trial.sized(self.events // trial.client.slowness)

    def play(self, trial: Trial, workload: str | None = None) -> Outcome:
        events, uris, distinct = self.events_for(trial), trial.sized(self.uris), self.script.get("distinct", False)
        workload = workload or ("distinct" if distinct else "burst")
        outcome = trial.run(workload, uris, json.dumps({"events": events, **self.script}))
        delivered, updates = outcome.client["numbers"], range(events)
        if distinct:
            require(sorted(delivered) == list(updates), f"{len(delivered)} of {events} events arrived")
            return outcome
        mixed = self.script.get("mixed", False)
        sent = {event % uris for event in updates if not (mixed and event % 4 == 3)}
        require(set(delivered) == sent, "the URIs delivered are not those sent")
        require(not mixed or all(outcome.client["list_changes"]), "a kind of event is missing")
        return outcome

    def cpu_us(self, trial: Trial, outcome: Outcome) -> float:
        """For each event that was sent."""
        return float(outcome.client["cpu_ns"]) / self.events_for(trial) / 1e3

    def cost_us(self, trial: Trial, workload: str | None = None) -> float:
        return self.cpu_us(trial, self.play(trial, workload))


ROUND_100 = Burst(200_000, 100)
DISTINCT = Burst(100_000, 100, {"distinct": True})
TRACED = Burst(100_000, 100, {"traced": True})


def once_each(uris: int, **script: Any) -> Burst:
    return Burst(uris, uris, script)


def paced(trial: Trial, workload: str, events: int, **script: Any) -> Outcome:
    """Events at 1 kHz, every one of which has to arrive in its turn."""
    events = trial.sized(events)
    outcome = trial.run(workload, PACED_URIS, json.dumps({"events": events, "interval_us": 1000, **script}))
    in_turn = [event if script.get("distinct") else event % PACED_URIS for event in range(events)]
    require(outcome.client["numbers"] == in_turn, "not every event was delivered in its turn; is the machine busy?")
    return outcome


def latencies_us(outcome: Outcome) -> list[float]:
    times = zip(outcome.server["sent_ns"], outcome.client["received_ns"], strict=True)
    return [(received - sent) / 1e3 for sent, received in times]


def p99(values: list[float]) -> float:
    return sorted(values)[math.ceil(len(values) * 0.99) - 1]


def _require_all(outcome: Outcome, expected: int) -> None:
    """The floor decodes nothing, so it can only show that enough has arrived."""
    got = outcome.client
    require(got["bytes"] == expected if "bytes" in got else got["wire_bytes"] >= expected, "a part is missing")


def tool_requests(trial: Trial, workload: str, count: int, argument: dict[str, Any], each: int) -> Outcome:
    outcome = trial.run(workload, count, json.dumps(argument))
    _require_all(outcome, count * each)
    require(outcome.server["tool_requests"] > count, "not every request reached the server")
    return outcome


def read(trial: Trial, kind: str, size: int, reads: int) -> Outcome:
    outcome = trial.run("read", reads, f"bench://{kind}/{size}")
    _require_all(outcome, reads * size)
    if kind == "cached":
        require(outcome.server["reads"] == 1, "the reads were not served from the cache")
    else:
        require(outcome.server["reads"] > reads, "not every read reached the server")
    return outcome


def idle(trial: Trial, count: int) -> Outcome:
    outcome = trial.run("idle", count)
    require(outcome.server["subscriptions"] == count, "not every subscription reached the server")
    return outcome
