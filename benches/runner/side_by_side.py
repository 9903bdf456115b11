"""Figures that several clients give, to be divided by ours."""

import statistics
from dataclasses import replace

from . import workloads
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


def read(label: str, size: int, reads: int, targets: Targets, trial: Trial, kind: str = "text") -> list[Figure]:
    reads = reads if trial.client.slowness == 1 else reads // 5
    reads = min(reads, 3) if trial.smoke else reads
    cost = workloads.read(trial, kind, size, reads).client["cpu_ns"] / reads / 1e3
    return [Figure(f"CPU µs to read {label}", cost, targets.get(trial.transport))]


def call(
    label: str, kind: str, size: int, calls: int, targets: Targets, trial: Trial, padding: int = 0
) -> list[Figure]:
    calls = 3 if trial.smoke else calls
    arguments = {"kind": kind, "size": size, "padding": 'a "quoted" line\n' * (padding // 16)}
    cost = workloads.tool_requests(trial, "call", calls, arguments, size).client["cpu_ns"] / calls / 1e3
    return [Figure(f"CPU µs to call a tool, {label}", cost, targets.get(trial.transport))]


def list_tools(targets: Targets, trial: Trial) -> list[Figure]:
    lists = 3 if trial.smoke else 40
    cost = workloads.tool_requests(trial, "tools", lists, {"tools": 500}, 500).client["cpu_ns"] / lists / 1e3
    return [Figure("CPU µs to list 500 tools", cost, targets.get(trial.transport))]


def start(targets: Targets, trial: Trial) -> list[Figure]:
    outcomes = [workloads.idle(trial, 1) for _ in range(9 if trial.client.slowness == 1 else 1)]
    elapsed_ns = statistics.median(outcome.client["acknowledged_ns"] - outcome.started_ns for outcome in outcomes)
    return [Figure("Process start to acknowledgement, ms", elapsed_ns / 1e6, targets.get(trial.transport))]


def memory(trial: Trial) -> list[Figure]:
    count = trial.sized(1000)
    one, many = workloads.idle(trial, 1).private_kib, workloads.idle(trial, count).private_kib
    return [
        Figure("Private MiB with one subscription", one / 1024),
        Figure(f"KiB per idle subscription, at {count:,}", (many - one) / (count - 1)),
    ]
