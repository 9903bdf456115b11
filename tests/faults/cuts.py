"""An exchange is recorded whole, and then played again with the server dying at each byte of it."""

import contextlib
import functools
import sys

import pytest

from support.abi import McpError, Status
from support.library import Client
from support.scripted import CURRENT, ScriptedServer
from support.scripted.sockets import Connection
from support.steps import AN_HOUR_MS, LISTEN, OLDER, drain
from support.values import OFFLINE, PROMPTS_CHANGED, TOOLS_CHANGED, resynced, updated

URI = "notes://日本"
# Each event, and a text that stands in its message and in no later one.
EVENTS = {updated(URI): URI, TOOLS_CHANGED: "tools/list_changed", PROMPTS_CHANGED: "prompts/list_changed"}
FRAME_ENDS = {"http": b"\n\n", "stdio": b"\n"}
# Does what the scripted server's own command does, and starts much faster.
QUICK_RELAY = "exec 3<>/dev/tcp/127.0.0.1/$0; echo $$ >&3; cat <&0 >&3 2>&- & exec cat <&3"


class Tape:
    """All that a server writes, on any connection. The server dies when it tries to write past `length`."""

    def __init__(self, server, length):
        self.sent = b""
        self._server = server
        self._length = length
        server.on("*", self._serve)

    def _serve(self, request):
        request.connection.write = functools.partial(self._write, request.connection)
        self._server.serve(request)

    def _write(self, connection, data):
        fitting = data[: self._length - len(self.sent)]
        self.sent += fitting
        Connection.write(connection, fitting)
        if fitting != data:
            connection.cut()


def play(story, transport, revision, length=sys.maxsize):
    """The bytes that the server sent, the changes that the host heard of, and the ending."""
    with contextlib.closing(ScriptedServer(transport, revision)) as server:
        tape = Tape(server, length)
        command = ["bash", "-c", QUICK_RELAY, str(server.port)]
        client = server.client() if transport == "http" else Client.stdio(command)
        with contextlib.closing(client):
            events, ending = story(client, server)
            return tape.sent, events, ending


def make_changes(server):
    server.touch(URI)
    server.touch_list("tools")
    server.touch_list("prompts")


def listen_to_the_end(client, server):
    try:
        sub = client.listen(URI, tools=True, prompts=True)
    except McpError as failure:
        return [], failure
    make_changes(server)
    server.expect(LISTEN).end()
    return drain(sub)


def watch_until_offline(client, server):
    watch = client.watch(URI, tools=True, prompts=True, min_backoff_ms=AN_HOUR_MS, max_backoff_ms=AN_HOUR_MS)
    if (first := watch.next()) == OFFLINE:
        return [], first.error
    assert {first, *watch.until_synced()} == {resynced(item) for item in (URI, TOOLS_CHANGED, PROMPTS_CHANGED)}
    make_changes(server)
    server.stop()
    events = []
    while (event := watch.next()) != OFFLINE:
        events.append(event)
    return events, event.error


def right_outcome(recording, transport, length):
    separator = FRAME_ENDS[transport]

    def is_whole(text):
        start = recording.rfind(text.encode())
        return start >= 0 and separator in recording[start:length]

    events = [event for event, text in EVENTS.items() if is_whole(text)]
    if is_whole('"result": {"resultType": "complete", "_meta"'):
        return events, Status.CLOSED
    # A command that dies before it has said who it is has failed to start.
    has_failed_to_start = transport == "stdio" and not is_whole("serverInfo")
    return events, Status.UNREACHABLE if has_failed_to_start else Status.LOST


@pytest.mark.parametrize(
    ("revision", "story", "last_status"),
    [(CURRENT, listen_to_the_end, Status.CLOSED), (OLDER, watch_until_offline, Status.LOST)],
    ids=["current", "older"],
)
def test_each_cut_gives_the_events_before_it_and_then_the_right_status(transport, revision, story, last_status):
    recording, events, ending = play(story, transport, revision)
    assert (events, ending.status) == (list(EVENTS), last_status)
    for length in range(len(recording)):
        sent, events, ending = play(story, transport, revision, length)
        assert sent == recording[:length]
        assert (events, ending.status) == right_outcome(recording, transport, length), f"{ending}, after {sent}"
        assert ending.retryable
