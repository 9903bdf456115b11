"""Which runs the arguments ask for, and in what order."""

import argparse
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field

from .clients import ROOT, Client
from .plan import TABLES, Row, Table
from .samples import Line, Samples
from .servers import DIRECT, WrongProtocolError, has_nginx
from .trial import Trial, TrialError


@dataclass
class Schedule:
    arguments: argparse.Namespace
    skipped: set[str] = field(default_factory=set)
    failures: list[str] = field(default_factory=list)

    def programs(self) -> set[str]:
        return {client.program for table in TABLES for row in self._rows(table) for client in self._clients(table, row)}

    def measure(self, table: Table) -> Samples:
        samples: Samples = {}
        runs = [(when, row, trial) for row in self._rows(table) for when, trial in self._trials(table, row)]
        if runs:
            print(f"bench: {table.name}", file=sys.stderr)
        # A row's rounds are spread over the table's time, so that no slow spell of the machine takes them all.
        for _, row, trial in sorted(runs, key=lambda run: run[0]):
            try:
                for figure in row.measure(trial) if self._is_installed(trial) else []:
                    samples.setdefault((figure.label, trial.transport), Line()).add(trial.client, figure)
            except (TrialError, WrongProtocolError) as error:
                self.failures.append(f"{row.name}, {trial.client.name} over {trial.transport}: {error}")
        return samples

    def has_passed(self) -> bool:
        return not self.failures and not (self.skipped and os.environ.get("CI") == "true")

    def _rows(self, table: Table) -> list[Row]:
        wanted = self.arguments.rows
        return [row for row in table.rows if not wanted or row.name in wanted or table.name in wanted]

    def _clients(self, table: Table, row: Row) -> list[Client]:
        named = [client for client in row.clients or table.clients if client.name in self.arguments.clients]
        return [client for client in named if client.in_smoke or not self.arguments.smoke]

    def _trials(self, table: Table, row: Row) -> Iterator[tuple[float, Trial]]:
        """Each with the share of the row's rounds that comes before it."""
        smoke, clients = self.arguments.smoke, self._clients(table, row)
        rounds = self.arguments.rounds or (1 if smoke else row.rounds or table.rounds)
        transports = [transport for transport in row.transports if transport in self.arguments.transports]
        for turn, transport in enumerate(transports):
            for round_ in range(rounds):
                # In a smoke run a slow client has one transport for each row, and takes them in turn.
                slow_ones_run = turn == table.rows.index(row) % len(transports) if smoke else round_ < row.slow_rounds
                # The clients take turns at going first.
                for client in reversed(clients) if round_ % 2 else clients:
                    if client.slowness == 1 or slow_ones_run:
                        yield round_ / rounds, Trial(client, transport, smoke)

    def _is_installed(self, trial: Trial) -> bool:
        missing = set()
        if not (ROOT / trial.client.program).exists():
            missing.add(f"{trial.client.name}, because its toolchain is not installed")
        if trial.transport not in DIRECT and not has_nginx():
            missing.add(f"{trial.transport}, because nginx is not installed")
        self.skipped |= missing
        return not missing
