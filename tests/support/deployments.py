"""A real server as a test meets it: over one transport, with clients, and with a way to kill it."""

import os
import signal

import pytest

from support.library import Client
from support.servers import HttpServer, command


class OverHttp(HttpServer):
    @property
    def arguments(self):
        """What the C examples take to reach this server."""
        return [self.url]

    @property
    def pid(self):
        return self.process.pid

    def client(self, **options):
        return Client.http(self.url, **options)

    def crash(self):
        """Kills the server, and lets it come back with a fresh board."""
        self.restart()


class OverStdio:
    """The client starts the server itself, through a shell that notes the process id."""

    def __init__(self, name, folder):
        self._pid_file = folder / "server.pid"
        self._launcher = folder / "server"
        self._launcher.symlink_to(*command(name))
        self.arguments = ["/bin/sh", "-c", 'echo $$ >"$1" && exec "$0"', str(self._launcher), str(self._pid_file)]

    def client(self, **options):
        return Client.stdio(self.arguments, **options)

    @property
    def pid(self):
        return int(self._pid_file.read_text())

    def crash(self):
        os.kill(self.pid, signal.SIGKILL)

    def replace_with(self, name):
        self._launcher.unlink()
        self._launcher.symlink_to(*command(name))
        self.crash()


def over_both(*names):
    return [f"{name} {mode}" for name in names for mode in ("http", "stdio")]


def against(*descriptions):
    """Runs a test once for each "NAME MODE", with that server as its `real` fixture."""
    return pytest.mark.parametrize("real", descriptions, indirect=True, ids=lambda given: given.replace(" ", "-"))
