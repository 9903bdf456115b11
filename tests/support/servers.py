"""Starts, kills and restarts the servers on the official SDKs, which `make servers` builds."""

import subprocess
from pathlib import Path
from urllib.parse import urlsplit

LAUNCHERS = Path(__file__).resolve().parents[2] / "target" / "servers"

CURRENT = ("rust", "python", "typescript", "go")
OLDER = ("python-1.30", "python-1.9", "typescript-1.32")

BOARD = "board://sprint"
TASKS = ("design", "build", "ship")


def board_text(*done):
    """What `BOARD` reads as once these tasks are done."""
    return "\n".join(f"[{'x' if task in done else ' '}] {task}" for task in TASKS)


def command(name, *flags):
    """The command that runs a server over stdio."""
    return [str(LAUNCHERS / name), *flags]


class HttpServer:
    """A server on a loopback port of its own, which accepts connections once this is made. A context manager."""

    def __init__(self, name, *flags):
        self.port = 0
        self._command = command(name, *flags)
        self.start()

    def start(self):
        """Starts the server with a fresh board; after `kill`, on the same port."""
        arguments = [*self._command, "--http", str(self.port)]
        self.process = subprocess.Popen(arguments, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True)
        self.url = self.process.stdout.readline().strip()
        if not self.url:
            raise RuntimeError(f"{arguments} exited with status {self.process.wait()} before it printed its URL")
        self.port = urlsplit(self.url).port

    def kill(self):
        """Drops every connection, with no goodbye."""
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()

    def restart(self):
        self.kill()
        self.start()

    def replace_with(self, name, *flags):
        """Puts another server at the same URL, as an upgrade does."""
        self._command = command(name, *flags)
        self.restart()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
