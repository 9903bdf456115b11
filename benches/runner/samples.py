"""The figures of many runs."""

import statistics
from dataclasses import dataclass, field

from .clients import Client
from .trial import Figure


@dataclass
class Line:
    """One figure over one transport."""

    values: dict[Client, list[float]] = field(default_factory=dict)
    targets: list[float] = field(default_factory=list)

    def add(self, client: Client, figure: Figure) -> None:
        self.values.setdefault(client, []).append(figure.value)
        if figure.target is not None:
            self.targets.append(figure.target)

    def median(self, client: Client) -> float:
        return statistics.median(self.values[client])

    def ratio(self, theirs: Client, ours: Client) -> float | None:
        comparable = theirs in self.values and ours in self.values and self.median(ours) > 0
        return self.median(theirs) / self.median(ours) if comparable else None

    def target(self) -> float | None:
        return statistics.median(self.targets) if self.targets else None


# By label and transport.
Samples = dict[tuple[str, str], Line]


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 99.95 or value == 0 else f"{value:#.3g}"
