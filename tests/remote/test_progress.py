"""Progress on a long call."""

import threading

import pytest

from support.deployments import against, over_both
from support.scripted import notification
from support.waiting import wait_until


def progress_of(request, progress, **more):
    return notification("progress", progressToken=request.params["_meta"]["progressToken"], progress=progress, **more)


@against(*over_both("travel"))
@pytest.mark.parametrize("revision", [None, "2025-11-25"])
def test_a_real_tools_progress_reaches_the_calling_thread_in_order(real, revision):
    seen = []

    def note(*report):
        seen.append((*report, threading.current_thread()))

    assert real.client(revision=revision).call_tool("pack", {"bags": 3}, on_progress=note).text == "packed"
    assert seen == [(bag, 3, f"bag {bag}", threading.current_thread()) for bag in (1, 2, 3)]


def test_progress_arrives_while_the_call_runs_and_only_for_its_own_call(server, client):
    server.hold("tools/call")
    first, second = [], []
    client.start.call_tool("first", on_progress=lambda *report: first.append(report))
    one = server.expect("tools/call")
    client.start.call_tool("second", on_progress=lambda *report: second.append(report))
    two = server.expect("tools/call")

    two.send(progress_of(two, 0.5, total=1, message="half"))
    one.send(progress_of(one, 7))
    wait_until(lambda: first and second, "both reports")
    assert (first, second) == ([(7, 0, None)], [(0.5, 1, "half")])


def test_no_progress_comes_after_the_result(stdio_server):
    stdio_server.on("tools/call", lambda r: r.send(progress_of(r, 1), r.result({"content": []}), progress_of(r, 2)))
    seen = []
    client = stdio_server.client()
    client.start.call_tool("tool", on_progress=lambda progress, *_: seen.append(progress)).result()
    client.list_tools()
    assert seen == [1]


def test_progress_is_asked_for_only_with_a_callback(server, client):
    client.call_tool("tool")
    assert "progressToken" not in server.expect("tools/call").params["_meta"]
