"""The first table's main figures as an SVG: a panel of bars for each."""

from html import escape

from .clients import GO_SDK, OURS, PYTHON_SDK, RMCP, TYPESCRIPT_SDK
from .samples import Line, Samples, number

TRANSPORT = "http"
PANELS = [
    "CPU µs per event, 100 URIs",
    "Latency µs, on the I/O thread",
    "CPU µs to read 1 KiB",
    "CPU µs to read 1 MiB",
    "Process start to acknowledgement, ms",
    "Private MiB with one subscription",
]
NAMES = {
    OURS: "mcp-listen",
    RMCP: "Rust SDK",
    GO_SDK: "Go SDK",
    TYPESCRIPT_SDK: "TypeScript SDK",
    PYTHON_SDK: "Python SDK",
}

COLUMNS, MARGIN, TOP = 2, 24, 76
PANEL_WIDTH, PANEL_HEIGHT, NAME_WIDTH, LONGEST_BAR, BAR_PITCH, BAR_HEIGHT = 430, 160, 110, 240, 22, 15
INK, MUTED, ACCENT, GREY = "#1f2328", "#59636e", "#0969da", "#afb8c1"


def render(samples: Samples) -> str:
    labels = [label for label in PANELS if (label, TRANSPORT) in samples]
    width, height = MARGIN + COLUMNS * PANEL_WIDTH, TOP + -(-len(labels) // COLUMNS) * PANEL_HEIGHT
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
        ' font-family="Helvetica, Arial, sans-serif" font-size="13">',
        f'<rect width="{width}" height="{height}" fill="#ffffff"/>',
        _text(MARGIN, 32, "mcp-listen beside the official MCP clients", INK, 'font-size="18" font-weight="bold"'),
        _text(MARGIN, 53, "Medians over HTTP on loopback. Shorter is better.", MUTED),
    ]
    for index, label in enumerate(labels):
        row, column = divmod(index, COLUMNS)
        parts += _panel(MARGIN + column * PANEL_WIDTH, TOP + row * PANEL_HEIGHT, label, samples[label, TRANSPORT])
    return "\n".join([*parts, "</svg>\n"])


def _panel(left: int, top: int, label: str, line: Line) -> list[str]:
    medians = {client: line.median(client) for client in NAMES if client in line.values}
    parts = [_text(left, top + 14, label, INK, 'font-weight="bold"')]
    for index, (client, median) in enumerate(medians.items()):
        x, y = left + NAME_WIDTH, top + 26 + index * BAR_PITCH
        length = max(1, round(LONGEST_BAR * median / max(medians.values())))
        ink, fill = (ACCENT, ACCENT) if client == OURS else (MUTED, GREY)
        parts += [
            _text(left, y + 12, NAMES[client], ink),
            f'<rect x="{x}" y="{y}" width="{length}" height="{BAR_HEIGHT}" fill="{fill}"/>',
            _text(x + length + 6, y + 12, number(median), ink),
        ]
    return parts


def _text(x: int, y: int, text: str, colour: str, attributes: str = "") -> str:
    return f'<text x="{x}" y="{y}" fill="{colour}" {attributes}>{escape(text)}</text>'
