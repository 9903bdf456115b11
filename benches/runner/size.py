"""Large inputs, each beside one of a tenth the size."""

import json
from collections.abc import Callable

from . import workloads
from .trial import Figure, Outcome, Trial, require

# Linear growth is 10, and quadratic 100. The margin is for caches, and for tables that grow by doubling.
MOST_GROWTH = 20
BLOB_BYTES = 50_000_010

# Does work of the given size, and gives its CPU time in nanoseconds.
Work = Callable[[Trial, int], tuple[int, Outcome]]


def growth(label: str, work: Work, size: int, trial: Trial, most_peak_bytes: int | None = None) -> list[Figure]:
    size = 300 if trial.smoke else size
    at_rest_kib = workloads.idle(trial, 1).peak_kib
    (tenth_ns, tenth), (full_ns, full) = work(trial, size // 10), work(trial, size)
    memory_growth = (full.peak_kib - at_rest_kib) / max(1, tenth.peak_kib - at_rest_kib)
    return [
        Figure(f"{label}: CPU ms", full_ns / 1e6),
        Figure(f"{label}: peak MiB", full.peak_kib / 1024, most_peak_bytes and most_peak_bytes / 2**20),
        Figure(f"{label}: CPU ÷ that of a tenth", full_ns / tenth_ns, MOST_GROWTH),
        Figure(f"{label}: memory ÷ that of a tenth", memory_growth, MOST_GROWTH),
    ]


def subscriptions(trial: Trial, count: int) -> tuple[int, Outcome]:
    outcome = workloads.idle(trial, count)
    return outcome.client["cpu_ns"], outcome


def one_filter(trial: Trial, uris: int) -> tuple[int, Outcome]:
    outcome = workloads.once_each(uris).play(trial)
    return outcome.client["listen_cpu_ns"] + outcome.client["cpu_ns"], outcome


def listing(trial: Trial, count: int) -> tuple[int, Outcome]:
    outcome = trial.run("list", count, json.dumps({"resources": count}))
    require(outcome.client["in_place"] == count, "the list is not the one that was served")
    return outcome.client["cpu_ns"], outcome


def blob(trial: Trial, size: int) -> tuple[int, Outcome]:
    outcome = workloads.read(trial, "blob", size, 1)
    return outcome.client["cpu_ns"], outcome
