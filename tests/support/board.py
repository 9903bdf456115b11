"""Working the sprint board through a client."""

from support.servers import BOARD, board_text
from support.waiting import wait_until


def complete(client, task):
    result = client.call_tool("complete_task", {"board": "sprint", "task": task})
    assert result.text == f"completed {task}"


def enable_reports(client):
    assert client.call_tool("enable_reports", {}).text == "reports enabled"


def _until_fetched(watch, is_wanted, what):
    def wanted_event():
        event = watch.next()
        return event.result and is_wanted(event) and event

    return wait_until(wanted_event, what)


def until_board(watch, *done):
    """Reads a fetching watch until it shows the board with just these tasks done. Returns that event."""
    text = board_text(*done)
    return _until_fetched(watch, lambda event: event.uri == BOARD and event.result.text == text, repr(text))


def until_listed(watch, changed, name):
    """Reads a fetching watch until the list that `changed` is the event of has `name`."""
    return _until_fetched(watch, lambda event: event.kind == changed.kind and name in event.result.names, name)
