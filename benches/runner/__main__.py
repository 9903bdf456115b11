"""Measures mcp-listen, alone and beside other MCP clients, in interleaved runs against the same server."""

import argparse
import resource
import sys
from pathlib import Path

from . import chart, table
from .clients import CLIENTS
from .plan import SDKS, TABLES
from .schedule import Schedule
from .servers import TRANSPORTS


def parse_arguments() -> argparse.Namespace:
    rows = [each.name for each in TABLES] + [row.name for each in TABLES for row in each.rows]
    clients = [client.name for client in CLIENTS]
    contents = "\n".join(f"  {each.name}: {' '.join(row.name for row in each.rows)}" for each in TABLES)
    parser = argparse.ArgumentParser(
        prog="make bench ARGS=",
        description=__doc__,
        epilog=f"tables, and their rows:\n{contents}\n\nclients:\n  {' '.join(clients)}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--rows", nargs="+", choices=rows, metavar="NAME", help="rows, or whole tables")
    parser.add_argument("--transports", nargs="+", choices=TRANSPORTS, default=TRANSPORTS)
    parser.add_argument("--clients", nargs="+", choices=clients, default=clients, metavar="NAME")
    parser.add_argument("--rounds", type=int, help="runs for each figure (default: 5 in the first table, then 3)")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw the first table as an SVG")
    parser.add_argument("--smoke", action="store_true", help="do too little work to measure, and check that it is done")
    parser.add_argument("--programs", action="store_true", help="only list what make has to build for this run")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    schedule = Schedule(arguments)
    if arguments.programs:
        print(*sorted(schedule.programs()))
        return
    # Each subscription over HTTP/1.1 takes a descriptor, and the usual soft limit is 1,024.
    _, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard_limit, hard_limit))
    for each in TABLES:
        if samples := schedule.measure(each):
            print(table.render(each, samples), end="\n\n", flush=True)
            if each is SDKS and arguments.chart:
                arguments.chart.write_text(chart.render(samples), encoding="utf-8")
    for skipped in sorted(schedule.skipped):
        print(f"skipped: {skipped}", file=sys.stderr)
    for failure in schedule.failures:
        print(f"failed: {failure}", file=sys.stderr)
    sys.exit(not schedule.has_passed())


main()
