"""The samples as Markdown."""

from .clients import FLOOR, Client
from .plan import Table
from .samples import Line, Samples, number

HEADING = ["Median (least to most)", "Over"]


def render(table: Table, samples: Samples) -> str:
    ours, *others = table.clients
    grids = [_against(ours, others[0], samples), _beside(ours, others[1:], samples)] if others else [_alone(samples)]
    return "\n\n".join([f"### {table.title}", *(_markdown(grid) for grid in grids if len(grid) > 1)])


def _with_any(clients: list[Client], samples: Samples) -> Samples:
    return {key: line for key, line in samples.items() if any(client in line.values for client in clients)}


def _alone(samples: Samples) -> list[list[str]]:
    grid = [[*HEADING, "Figure", "At most", "Met"]]
    for key, line in samples.items():
        [client], target = line.values, line.target()
        verdict = ["", ""] if target is None else [number(target), _met(line.median(client) <= target)]
        grid.append([*key, _summary(line, client), *verdict])
    return grid


def _against(ours: Client, rival: Client, samples: Samples) -> list[list[str]]:
    grid = [[*HEADING, ours.name, rival.name, "Ratio", "At least", "Met", "Floor"]]
    for key, line in _with_any([ours, rival], samples).items():
        ratio, target = line.ratio(rival, ours), line.target()
        verdict = ["", ""] if ratio is None or target is None else [f"{target:g}", _met(ratio >= target)]
        grid.append([*key, _summary(line, ours), _summary(line, rival), _ratio(ratio), *verdict, _summary(line, FLOOR)])
    return grid


def _beside(ours: Client, others: list[Client], samples: Samples) -> list[list[str]]:
    grid = [[*HEADING, *(heading for other in others for heading in (other.name, "Ratio"))]]
    for key, line in _with_any(others, samples).items():
        cells = ((_summary(line, other), _ratio(line.ratio(other, ours))) for other in others)
        grid.append([*key, *(cell for pair in cells for cell in pair)])
    return grid


def _summary(line: Line, client: Client) -> str:
    if not (values := line.values.get(client)):
        return ""
    spread = f" ({number(min(values))} to {number(max(values))})" if len(values) > 1 else ""
    return number(line.median(client)) + spread


def _ratio(ratio: float | None) -> str:
    return "" if ratio is None else number(ratio)


def _met(met: bool) -> str:
    return "yes" if met else "**no**"


def _markdown(grid: list[list[str]]) -> str:
    filled = [column for column in zip(*grid, strict=True) if any(column[1:])]
    widths = [max(map(len, column)) for column in filled]
    lines = list(zip(*filled, strict=True))
    lines.insert(1, tuple("-" * width for width in widths))
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
