"""A fetching watch of a whole collection."""

import json

from .trial import Figure, Trial, require


def first_sync(label: str, delay_ms: int, most_seconds: float | None, trial: Trial) -> list[Figure]:
    count = trial.sized(2000)
    outcome = trial.run("collection", count, json.dumps({"resources": count, "delay_ms": delay_ms}))
    require(outcome.client["fetched"] == count, "not every resource was fetched before the watch was synced")
    return [
        Figure(f"First sync of 2,000 items, {label}: seconds", outcome.client["elapsed_ns"] / 1e9, most_seconds),
        Figure(f"First sync of 2,000 items, {label}: CPU µs an item", outcome.client["cpu_ns"] / count / 1e3),
    ]
