"""What an event costs by each way of taking it, against mcp_sub_next in the same round."""

from dataclasses import replace

from . import workloads
from .clients import OURS
from .trial import Figure, Trial, require
from .workloads import DISTINCT, Burst, once_each

BURSTS = {"100 URIs": Burst(100_000, 100), "all distinct": replace(DISTINCT, events=50_000)}


def way(label: str, workload: str | None, trial: Trial) -> list[Figure]:
    return [_against_c(f"{label}, {name}", burst, workload, trial) for name, burst in BURSTS.items()]


def watch(trial: Trial) -> list[Figure]:
    c_figure = once_each(20_000).cost_us(trial)
    return [Figure("A watch, 20,000 URIs once each", _watched(20_000).cost_us(trial, "watch"), 2 * c_figure)]


def older_watch(trial: Trial) -> list[Figure]:
    burst = _watched(3000)
    outcome = burst.play(trial, "watch-older")
    require(outcome.server["older_subscriptions"] == burst.events_for(trial), "not every URI was subscribed to")
    return [Figure("A watch on a 2025-11-25 server, 3,000 URIs once each", burst.cpu_us(trial, outcome))]


def fetching_watch(trial: Trial) -> list[Figure]:
    burst = _watched(2000)
    outcome, events = burst.play(trial, "watch-fetching"), burst.events_for(trial)
    require(outcome.client["bytes"] == events * 1024, "not every event had its contents")
    require(outcome.server["reads"] >= 2 * events, "not every URI was read at the start and after its change")
    return [Figure("A fetching watch, with its read of 1 KiB", burst.cpu_us(trial, outcome))]


def cached_read(trial: Trial) -> list[Figure]:
    reads = trial.sized(20_000)
    return [
        Figure("A cached read of 1 KiB", workloads.read(trial, "cached", 1024, reads).client["cpu_ns"] / reads / 1e3)
    ]


def _against_c(label: str, burst: Burst, workload: str | None, trial: Trial) -> Figure:
    c_figure = burst.cost_us(replace(trial, client=OURS))
    outcome = burst.play(trial, workload)
    return Figure(label, burst.cpu_us(trial, outcome), 2 * c_figure + outcome.client.get("call_ns", 0) / 1e3)


def _watched(uris: int) -> Burst:
    return once_each(uris, stay_open=True)
