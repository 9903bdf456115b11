"""The programs that are measured."""

from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Client:
    name: str
    # As make knows it.
    program: str
    # A slow client gets a burst that is this many times shorter, and less of all other work.
    slowness: int = 1
    # Whether its build is cheap enough for the smoke run.
    in_smoke: bool = True


OURS = Client("mcp-listen", "target/bench/bench-c")
RMCP = Client("rmcp", "target/peers/release/bench-rmcp")
FLOOR = Client("floor", "target/peers/release/bench-floor")
GO_SDK = Client("go-sdk", "target/bench/bench-go-sdk", slowness=10)
TYPESCRIPT_SDK = Client("typescript-sdk", "target/bench/bench-typescript-sdk", slowness=20)
PYTHON_SDK = Client("python-sdk", "target/bench/bench-python-sdk", slowness=50)
CPP = Client("cpp-binding", "target/bench/bench-cpp")
GO = Client("go-binding", "target/bench/bench-go-binding")
SWIFT = Client("swift-binding", "target/bench/bench-swift", in_smoke=False)
CSHARP = Client("csharp-binding", "target/bench/bench-csharp", in_smoke=False)

CLIENTS = (OURS, RMCP, FLOOR, GO_SDK, TYPESCRIPT_SDK, PYTHON_SDK, CPP, GO, SWIFT, CSHARP)
