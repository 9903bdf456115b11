"""What is measured, and how each run proves that it did the work."""

import json
import statistics
from collections.abc import Callable
from functools import partial

from .trial import Outcome, Trial

# Figures by their labels in the table. Smaller is better.
Figures = dict[str, float]

# Fewer than a queue holds, and no more than a filter's URIs, so that no stall can lose or coalesce one.
SMOKE_SIZE = 100


def burst(label: str, trial: Trial, *, events: int, uris: int, distinct: bool = False) -> Figures:
    events = _sized(trial, events)
    outcome = _play(trial, "distinct" if distinct else "burst", events, uris, distinct=distinct)
    delivered = outcome.client["numbers"]
    if distinct:
        trial.require(sorted(delivered) == list(range(events)), f"{len(delivered)} of {events} events arrived")
    else:
        trial.require(set(delivered) == set(range(min(events, uris))), "the URIs delivered are not those sent")
    return {f"CPU µs per event in a burst, {label}": outcome.client["cpu_ns"] / events / 1e3}


def latency(label: str, workload: str, trial: Trial) -> Figures:
    events, uris = _sized(trial, 1000), 100
    outcome = _play(trial, workload, events, uris, interval_us=1000)
    in_order = outcome.client["numbers"] == [event % uris for event in range(events)]
    trial.require(in_order, "not every event was delivered in its turn; is the machine busy?")
    times = zip(outcome.server["sent_ns"], outcome.client["received_ns"], strict=True)
    latencies = [(received - sent) / 1e3 for sent, received in times]
    return {
        f"Latency µs at 1 kHz, {label}: median": statistics.median(latencies),
        f"Latency µs at 1 kHz, {label}: p99": statistics.quantiles(latencies, n=100, method="inclusive")[-1],
    }


def read(label: str, trial: Trial, *, size: int, reads: int) -> Figures:
    reads = _sized(trial, reads)
    outcome = trial.run("read", reads, f"bench://text/{size}")
    trial.require(outcome.client["bytes"] == reads * size, "some of the text is missing")
    trial.require(outcome.server["reads"] == 1 + reads, "not every read reached the server")
    return {f"CPU µs to read {label}": outcome.client["cpu_ns"] / reads / 1e3}


def start(trial: Trial) -> Figures:
    outcomes = [_idle(trial, 1) for _ in range(9)]
    elapsed_ns = statistics.median(outcome.client["acknowledged_ns"] - outcome.started_ns for outcome in outcomes)
    return {"Process start to acknowledgement, ms": elapsed_ns / 1e6}


def memory(trial: Trial) -> Figures:
    count = _sized(trial, 1000)
    one, many = _idle(trial, 1).resident_kib, _idle(trial, count).resident_kib
    return {
        "Resident MiB with one subscription": one / 1024,
        f"KiB per idle subscription, at {count:,}": (many - one) / (count - 1),
    }


ROWS: dict[str, Callable[[Trial], Figures]] = {
    "burst": partial(burst, "100 URIs", events=200_000, uris=100),
    "burst-10k": partial(burst, "10,000 URIs", events=50_000, uris=10_000),
    "burst-distinct": partial(burst, "all distinct", events=100_000, uris=100, distinct=True),
    "latency-inline": partial(latency, "on the I/O thread", "latency-inline"),
    "latency-thread": partial(latency, "to a host thread", "latency-thread"),
    "read-1k": partial(read, "1 KiB", size=1 << 10, reads=2000),
    "read-1m": partial(read, "1 MiB", size=1 << 20, reads=50),
    "start": start,
    "memory": memory,
}


def _sized(trial: Trial, size: int) -> int:
    return min(size, SMOKE_SIZE) if trial.smoke else size


def _play(trial: Trial, workload: str, events: int, uris: int, distinct: bool = False, interval_us: int = 0) -> Outcome:
    script = {"events": events, "uris": uris, "distinct": distinct, "interval_us": interval_us}
    return trial.run(workload, uris, json.dumps(script))


def _idle(trial: Trial, count: int) -> Outcome:
    outcome = trial.run("idle", count)
    trial.require(outcome.server["subscriptions"] == count, "not every subscription reached the server")
    return outcome
