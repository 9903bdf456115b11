"""Measures mcp-listen beside other MCP clients, in interleaved runs against the same server."""

import argparse
import resource
import sys
from collections import defaultdict
from itertools import product

from .rows import ROWS
from .table import Samples, render
from .trial import CLIENTS, TRANSPORTS, Trial, TrialError


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make bench ARGS=", description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--transports", nargs="+", choices=TRANSPORTS, default=TRANSPORTS)
    parser.add_argument("--clients", nargs="+", choices=CLIENTS, default=list(CLIENTS))
    parser.add_argument("--rounds", type=int, default=5, help="runs of each client for each figure (default: 5)")
    parser.add_argument("--smoke", action="store_true", help="do too little work to measure, and check that it is done")
    return parser.parse_args()


def measure(arguments: argparse.Namespace) -> Samples:
    samples: Samples = defaultdict(lambda: defaultdict(list))
    for row, transport in product(arguments.rows, arguments.transports):
        print(f"{row} over {transport}", file=sys.stderr)
        for round_ in range(arguments.rounds):
            # The clients take turns at going first.
            for client in reversed(arguments.clients) if round_ % 2 else arguments.clients:
                for label, value in ROWS[row](Trial(client, transport, arguments.smoke)).items():
                    samples[label, transport][client].append(value)
    return samples


def main() -> None:
    arguments = parse_arguments()
    # Each subscription over HTTP/1.1 takes a descriptor, and the usual soft limit is 1,024.
    _, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard_limit, hard_limit))
    try:
        print(render(measure(arguments), arguments.clients))
    except TrialError as error:
        sys.exit(f"bench: {error}")


main()
