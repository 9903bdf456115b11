"""Figures that several clients give, to be divided by ours."""

import os
import statistics
from dataclasses import replace
from pathlib import Path

from . import workloads
from .clients import LIBRARY, OURS, ROOT
from .trial import Figure, Trial
from .workloads import Burst

# The least ratio, by transport.
Targets = dict[str, float]


def burst(label: str, script: Burst, targets: Targets, trial: Trial, uri_prefix: str | None = None) -> list[Figure]:
    if uri_prefix:
        trial = replace(trial, env={"BENCH_URI_PREFIX": uri_prefix})
    return [Figure(f"CPU µs per event, {label}", script.cost_us(trial), targets.get(trial.transport))]


def interleaved(targets: Targets, trial: Trial) -> list[Figure]:
    cost = Burst(50_000, 100).cost_us(trial, "interleaved")
    return [Figure("CPU µs per event, 100 subscriptions in turn", cost, targets.get(trial.transport))]


def latency(label: str, workload: str, targets: Targets, trial: Trial) -> list[Figure]:
    latencies = workloads.latencies_us(workloads.paced(trial, workload, 300 if trial.client.slowness == 1 else 500))
    return [
        Figure(f"Latency µs, {label}", statistics.median(latencies), targets.get(trial.transport)),
        Figure(f"Latency µs, {label}, p99", workloads.p99(latencies)),
    ]


def read(label: str, size: int, reads: int, targets: Targets, trial: Trial) -> list[Figure]:
    reads = reads if trial.client.slowness == 1 else reads // 5
    reads = min(reads, 3) if trial.smoke else reads
    cost = workloads.read(trial, "text", size, reads).client["cpu_ns"] / reads / 1e3
    return [Figure(f"CPU µs to read {label}", cost, targets.get(trial.transport))]


def start(targets: Targets, trial: Trial) -> list[Figure]:
    outcomes = [workloads.idle(trial, 1) for _ in range(9 if trial.client.slowness == 1 else 1)]
    elapsed_ns = statistics.median(outcome.client["acknowledged_ns"] - outcome.started_ns for outcome in outcomes)
    return [Figure("Process start to acknowledgement, ms", elapsed_ns / 1e6, targets.get(trial.transport))]


def _drop_from_page_cache(file: Path) -> None:
    """A file that a linker has just written is cached in large blocks, and the kernel maps each of them whole."""
    with file.open("rb") as opened:
        os.fsync(opened)
        os.posix_fadvise(opened.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def memory(resident_targets: Targets, each_targets: Targets, trial: Trial) -> list[Figure]:
    count = trial.sized(1000)
    _drop_from_page_cache(LIBRARY if trial.client is OURS else ROOT / trial.client.program)
    one, many = workloads.idle(trial, 1).resident_kib, workloads.idle(trial, count).resident_kib
    each = (many - one) / (count - 1)
    return [
        Figure("Resident MiB with one subscription", one / 1024, resident_targets.get(trial.transport)),
        Figure(f"KiB per idle subscription, at {count:,}", each, each_targets.get(trial.transport)),
    ]
