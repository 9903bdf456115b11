"""Steps that many stories about a scripted server begin or end with."""

from pathlib import Path

from support.abi import McpError
from support.values import updated

LISTEN = "subscriptions/listen"
READ = "resources/read"
BOARD = "board://sprint"
NOTES = "notes://today"
OLDER = "2025-11-25"
# For watches whose pauses are not what is being tested.
HASTY = {"min_backoff_ms": 10, "max_backoff_ms": 40, "poll_interval_ms": 20}
# Longer than any test, so whatever happens in time was not brought about by a timer.
AN_HOUR_MS = 3_600_000


def numbered(count, prefix="asset://"):
    return [f"{prefix}{number}" for number in range(count)]


def listening(client, server, *uris, **options):
    """A subscription, and the server's end of it."""
    return client.listen(*uris, **options), server.expect(LISTEN)


def synced_watch(client, *uris, **options):
    """A watch whose first snapshot has been consumed."""
    watch = client.watch(*uris, **HASTY | options)
    watch.until_synced()
    return watch


def catch_up(client):
    """Returns once the library's one I/O thread has dealt with the few messages that were sent to it before."""
    for _ in range(3):
        client.request("prompts/list", bypass_cache=True)


def drain(sub):
    """All events up to the ending, and the ending."""
    events = []
    try:
        while True:
            events.append(sub.next())
    except McpError as ending:
        return events, ending


def assert_live_and_empty(sub, server, uri=BOARD):
    """A change made now is the very next event."""
    server.touch(uri)
    assert sub.next() == updated(uri)


def is_running(pid):
    """An orphan that is dead but not yet reaped does not count."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] not in "ZX"
    except (FileNotFoundError, ProcessLookupError):
        return False
