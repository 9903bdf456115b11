"""What other subscriptions, a game's frame and an idle host feel of the library's work."""

import json
import time
from dataclasses import replace

from . import workloads
from .size import BLOB_BYTES
from .trial import Figure, Outcome, Trial, require
from .workloads import DISTINCT, p99

MOST_DELAY_MS = 5
MOST_FRAME_US = 100
# The library's helper threads end after 2 s without work.
SETTLE_SECONDS = 2.5
IDLE_SECONDS = 1


def beside_flood(trial: Trial) -> list[Figure]:
    outcome = _flooded(trial, "beside-flood", 1000)
    return [Figure("p99 latency ms beside a flood", p99(workloads.latencies_us(outcome)) / 1e3, MOST_DELAY_MS)]


def beside_blob(trial: Trial) -> list[Figure]:
    size = 300 if trial.smoke else BLOB_BYTES
    trial = replace(trial, env={"BENCH_READ_URI": f"bench://blob/{size}"})
    outcome = workloads.paced(trial, "beside-reads", 1000, distinct=True)
    require(outcome.client["bytes_read"] == (outcome.server["reads"] - 1) * size > 0, "some of a blob is missing")
    return [Figure("p99 latency ms beside 50 MB blobs", p99(workloads.latencies_us(outcome)) / 1e3, MOST_DELAY_MS)]


def frames(trial: Trial) -> list[Figure]:
    polls = _flooded(trial, "frames", 2000).client
    return [
        Figure("p99 µs in mcp_client_poll, at 60 Hz in a flood", p99(polls["poll_ns"]) / 1e3, MOST_FRAME_US),
        Figure("The same, in the thread's CPU time", p99(polls["poll_cpu_ns"]) / 1e3, MOST_FRAME_US),
    ]


def at_rest(trial: Trial) -> list[Figure]:
    before_kib, events = workloads.idle(trial, 1).private_kib, DISTINCT.events_for(trial)
    script = json.dumps({"events": events, **DISTINCT.script})
    with trial.after("burst-then-idle", DISTINCT.uris, script) as (process, outcome):
        require(len(outcome.client["numbers"]) == events, "not every event arrived")
        time.sleep(SETTLE_SECONDS)
        kept_kib, settled = process.private_kib() - before_kib, process.cpu_ns_by_thread()
        time.sleep(IDLE_SECONDS)
        idle_ns = sum(spent - settled.get(thread, 0) for thread, spent in process.cpu_ns_by_thread().items())
    return [
        Figure(f"MiB taken by a burst of {events:,} distinct events", (outcome.peak_kib - before_kib) / 1024),
        Figure(f"MiB still held {SETTLE_SECONDS} s after it", kept_kib / 1024),
        Figure("CPU µs a second with an idle subscription", idle_ns / IDLE_SECONDS / 1e3, 0),
    ]


def _flooded(trial: Trial, workload: str, milliseconds: int) -> Outcome:
    outcome = workloads.paced(trial, workload, milliseconds, distinct=True, flood=True)
    require(outcome.client["flood_events"] >= workloads.PACED_URIS, "the flood did not arrive")
    return outcome
