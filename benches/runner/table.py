"""The samples as a Markdown table."""

import statistics

# By figure and transport, then by client.
Samples = dict[tuple[str, str], dict[str, list[float]]]


def render(samples: Samples, clients: list[str]) -> str:
    ours, *others = clients
    lines = [["Median (least to most)", "Transport", *clients, *(f"{other} ÷ {ours}" for other in others)]]
    for (label, transport), by_client in samples.items():
        figures = [_summary(by_client[client]) for client in clients]
        ratios = [_ratio(by_client[other], by_client[ours]) for other in others]
        lines.append([label, transport, *figures, *ratios])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def _summary(values: list[float]) -> str:
    return f"{_number(statistics.median(values))} ({_number(min(values))} to {_number(max(values))})"


def _ratio(theirs: list[float], ours: list[float]) -> str:
    divisor = statistics.median(ours)
    return _number(statistics.median(theirs) / divisor) if divisor > 0 else "n/a"


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"
