"""The far end of the relay: each connection is one server process."""

import json
import threading

from support.scripted.exchange import Exchange


class Process:
    def __init__(self, connection):
        self.connection = connection
        self.pid = int(connection.reader.readline())
        self.gone = threading.Event()


class StdioExchange(Exchange):
    def __init__(self, process, line):
        super().__init__(json.loads(line))
        self.process = process
        self.connection = process.connection
        self.body = line
        # A process is the session of an older server.
        self.session_id = process.pid

    @property
    def is_open(self):
        return super().is_open and not self.process.gone.is_set()

    def frame(self, payload):
        return payload + b"\n"

    def write(self, data):
        """Puts bytes on the process's stdout."""
        self.connection.write(data)

    def conclude(self, message, status=None):
        """`status` means something only over HTTP."""
        self.concluded = True
        self.send(message)

    def accept(self):
        self.concluded = True

    def drop(self):
        """Makes the process exit, once it has written all that it was given."""
        self.concluded = True
        self.connection.cut()


def serve_stdio(process, dispatch):
    try:
        for line in process.connection.reader:
            if line.endswith(b"\n"):
                dispatch(StdioExchange(process, line))
    finally:
        process.gone.set()
