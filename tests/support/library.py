"""The Python binding, with shorter names and waits that give up. A failure raises McpError."""

import contextlib
import types

import pytest

import mcp_listen
from mcp_listen import FOREVER, Cancel, McpError, expand_template
from mcp_listen import config_servers as config_servers_in
from mcp_listen._calls import wait
from support.values import SYNCED
from support.waiting import PATIENCE_MS

__all__ = ["Cancel", "Client", "config_servers", "config_servers_in", "expand_template", "fails", "shut_down"]


def shut_down():
    """Closes every client, and waits until the library has left nothing running."""
    mcp_listen.shutdown(PATIENCE_MS)


@contextlib.contextmanager
def fails(status, *words):
    """Expects an McpError with that status and those words. Afterwards the yielded object has the error's fields."""
    seen = types.SimpleNamespace()
    with pytest.raises(McpError) as caught:
        yield seen
    assert caught.value.status == status, caught.value
    assert caught.value.message, "an error says what failed"
    for word in words:
        assert word in caught.value.message
    vars(seen).update(vars(caught.value))


def config_servers(path):
    return config_servers_in(path).names


class _Handle:
    @property
    def handle(self):
        """For the functions in support.abi."""
        return {"id": self._handle.id}


class Subscription(_Handle, mcp_listen.Watch):
    """A subscription too has a watch's methods here, so that a test can see the library refuse them."""

    def poll(self, timeout_ms=0):
        """The next event, or None if none comes in time. Raises the ending. The library does all the waiting."""
        return self._take(timeout_ms)

    def next(self):
        event = self.poll(PATIENCE_MS)
        assert event, "no event came"
        return event

    def block(self):
        return self.poll(FOREVER)

    def take(self, count):
        return [self.next() for _ in range(count)]

    def until(self, last):
        """The events before the first that equals `last`, which is consumed too."""
        return list(iter(self.next, last))

    def until_synced(self):
        return self.until(SYNCED)

    def on_event(self, function):
        """Calls `function` with each Event and then with the ending's McpError, until it returns False."""
        super().on_event(function, on_end=function)


class Client(_Handle, mcp_listen.Client):
    """`client.read(uri)` blocks; `client.start.read(uri)` goes through the twin and returns a future."""

    _subscription_type = _watch_type = Subscription
    # The tests count threads and see which one a callback runs on, so a call stays on the thread that makes it.
    _wait = staticmethod(wait)
    read = mcp_listen.Client.read_resource

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.start.read = self.start.read_resource
