"""The tables, their rows, and the targets."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from . import collection, delivery, manners, size
from .clients import CPP, CSHARP, FLOOR, GO, GO_SDK, OURS, PYTHON_SDK, RMCP, SWIFT, TYPESCRIPT_SDK, Client
from .servers import DIRECT, THROUGH_NGINX
from .side_by_side import Targets, burst, call, interleaved, latency, list_tools, memory, read, start
from .trial import Figure, Trial
from .workloads import DISTINCT, ROUND_100, TRACED, Burst


@dataclass(frozen=True)
class Row:
    name: str
    measure: Callable[[Trial], list[Figure]]
    transports: tuple[str, ...] = DIRECT
    # In place of the table's.
    clients: tuple[Client, ...] = ()
    rounds: int | None = None
    # The most that a slow client gets.
    slow_rounds: int = 3


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    rows: list[Row]
    # With several, the others are divided by the first, and the targets are for the second.
    clients: tuple[Client, ...] = (OURS,)
    rounds: int = 3


def _at_least(http: float, stdio: float | None = None) -> Targets:
    return {"http": http, "stdio": stdio or http}


def _input(name: str, label: str, transports: tuple[str, ...] = DIRECT, prefix: str = "", **script: object) -> Row:
    return Row(name, partial(burst, label, Burst(50_000, 100, script), _at_least(10), uri_prefix=prefix), transports)


def _request(name: str, measure: Callable[[Trial], list[Figure]]) -> Row:
    return Row(name, measure, clients=(OURS, RMCP, FLOOR))


ALL_SDKS = (OURS, RMCP, GO_SDK, TYPESCRIPT_SDK, PYTHON_SDK)
# A virtual machine has spells of seconds in which every wake-up is slow. Many short runs share those out evenly.
LATENCY_ROUNDS = 31
LONG_PREFIX = "file:///" + "a-folder-with-a-long-name/" * 19
NON_ASCII_PREFIX = "file:///проект/素材/données/🎮/"

_burst = partial(burst, "100 URIs", ROUND_100)
_distinct = partial(burst, "all distinct", DISTINCT)
_inline = partial(latency, "on the I/O thread", "latency-inline")
_read_1k = partial(read, "1 KiB", 1 << 10, 2000)
_read_1m = partial(read, "1 MiB", 1 << 20, 50)

SDKS = Table(
    "sdks",
    "Beside the official SDKs",
    [
        Row("burst", partial(_burst, _at_least(10))),
        Row("burst-10k", partial(burst, "10,000 URIs", Burst(30_000, 10_000), _at_least(25)), clients=(OURS, RMCP)),
        Row("burst-distinct", partial(_distinct, _at_least(5)), clients=(OURS, RMCP)),
        Row("burst-traced", partial(burst, "each traced", TRACED, _at_least(6, 8)), clients=(OURS, RMCP)),
        Row("latency-inline", partial(_inline, _at_least(1, 1.1)), rounds=LATENCY_ROUNDS),
        Row(
            "latency-thread",
            partial(latency, "to a host thread", "latency-thread", _at_least(1.1)),
            clients=(OURS, RMCP),
            rounds=LATENCY_ROUNDS,
        ),
        Row("read-1k", partial(_read_1k, _at_least(1.2)), clients=(*ALL_SDKS, FLOOR)),
        Row("read-1m", partial(_read_1m, _at_least(4, 5)), clients=(*ALL_SDKS, FLOOR)),
        _request("read-blob", partial(read, "an 8 MiB blob", 8 << 20, 10, _at_least(2.5, 6), kind="blob")),
        _request("list-tools", partial(list_tools, _at_least(5))),
        _request("call", partial(call, "70 KB with structured content", "structured", 35_000, 200, _at_least(4))),
        Row("start", partial(start, _at_least(1))),
        Row("memory", memory, slow_rounds=1),
    ],
    clients=ALL_SDKS,
    rounds=5,
)

INPUTS = Table(
    "inputs",
    "Other inputs, in a burst of 100 URIs",
    [
        _input("frames-typescript", "framed as by the TypeScript SDK", sdk="typescript"),
        # On stdio these two write what the Go SDK does, which every other row uses.
        _input("frames-python", "framed as by the Python SDK", ("http",), sdk="python"),
        _input("frames-rust", "framed as by rmcp", ("http",), sdk="rust"),
        _input("mixed", "four kinds mixed", mixed=True),
        _input("long-uris", "URIs of 500 bytes", prefix=LONG_PREFIX),
        _input("non-ascii", "non-ASCII URIs", prefix=NON_ASCII_PREFIX),
        _input("escaped", r"non-ASCII URIs in `\u` escapes", prefix=NON_ASCII_PREFIX, escaped=True),
        Row("interleaved", partial(interleaved, _at_least(10)), ("stdio",)),
    ],
    clients=(OURS, RMCP),
)

REQUESTS = Table(
    "requests",
    "Other requests",
    [
        _request("small-blobs", partial(read, "a 4 KiB blob", 4 << 10, 1000, _at_least(1), kind="blob")),
        _request("non-ascii-text", partial(read, "1 MiB of non-ASCII", 1 << 20, 50, _at_least(2), kind="non-ascii")),
        _request("image", partial(call, "a 300 KB image", "image", 300_000, 100, _at_least(2))),
        _request("arguments", partial(call, "90 KB of arguments", "text", 100, 200, _at_least(1), padding=90_000)),
    ],
    clients=(OURS, RMCP),
)

COLLECTIONS = Table(
    "collections",
    "A fetching watch of a collection",
    [
        Row("sync-near", partial(collection.first_sync, "near", 0, None)),
        Row("sync-far", partial(collection.first_sync, "50 ms away", 50, 3), ("http",)),
    ],
)

DELIVERY = Table(
    "delivery",
    "Each way of delivery and each binding: CPU µs per event",
    [
        Row("callback", partial(delivery.way, "A callback", "burst-callback")),
        Row("inline", partial(delivery.way, "An inline callback", "burst-inline")),
        Row("pump", partial(delivery.way, "The pump", "burst-pump")),
        Row("wake", partial(delivery.way, "A wake function", "burst-wake")),
        Row("watch", delivery.watch),
        Row("cpp", partial(delivery.way, "C++", None), clients=(CPP,)),
        Row("go", partial(delivery.way, "Go", None), clients=(GO,)),
        Row("swift", partial(delivery.way, "Swift", None), clients=(SWIFT,)),
        Row("csharp", partial(delivery.way, "C#", None), clients=(CSHARP,)),
        Row("older", delivery.older_watch),
        Row("fetching", delivery.fetching_watch),
        Row("cached", delivery.cached_read),
    ],
)

GO_AGAINST_GO = Table(
    "go-sdk",
    "The Go binding beside the Go SDK",
    [Row("go-burst", partial(_burst, _at_least(2))), Row("go-distinct", partial(_distinct, _at_least(2)))],
    clients=(GO, GO_SDK),
)

TLS = Table(
    "tls",
    "TLS and HTTP/2 through nginx",
    [
        Row("tls-burst", partial(_burst, {}), tuple(THROUGH_NGINX)),
        Row("tls-latency", partial(_inline, {}), tuple(THROUGH_NGINX)),
        Row("tls-read-1k", partial(read, "1 KiB", 1 << 10, 500, {}), tuple(THROUGH_NGINX)),
        Row("tls-read-1m", partial(_read_1m, {}), tuple(THROUGH_NGINX)),
    ],
    clients=(OURS, GO_SDK),
)

SIZE = Table(
    "size",
    "Size",
    [
        Row("subscriptions", partial(size.growth, "10,000 subscriptions", size.subscriptions, 10_000), rounds=1),
        Row("filter", partial(size.growth, "200,000 URIs, each updated", size.one_filter, 200_000)),
        Row("list", partial(size.growth, "A list of 100,000", size.listing, 100_000)),
        Row(
            "blob",
            partial(size.growth, "A 50 MB blob", size.blob, size.BLOB_BYTES, most_peak_bytes=3 * size.BLOB_BYTES),
        ),
    ],
)

MANNERS = Table(
    "manners",
    "Fairness, frames and rest",
    [
        Row("beside-flood", manners.beside_flood, (*DIRECT, "h2")),
        Row("beside-blob", manners.beside_blob, ("http", "h2")),
        Row("frames", manners.frames),
        Row("rest", manners.at_rest, rounds=1),
    ],
)

TABLES = [SDKS, INPUTS, REQUESTS, COLLECTIONS, DELIVERY, GO_AGAINST_GO, TLS, SIZE, MANNERS]
