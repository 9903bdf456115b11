"""A call that is given up on is cancelled on the wire too."""

import pytest

from support.abi import FOREVER, Status
from support.library import Cancel, fails
from support.steps import BOARD, OLDER, READ, catch_up
from support.waiting import in_background, wait_until


@pytest.fixture(params=[{}, {"revision": OLDER}], ids=["current", "older"])
def server(request, scripted, transport):
    """Leaves reads unanswered."""
    server = scripted(transport, **request.param)
    server.resources[BOARD] = "[ ] design"
    server.hold(READ)
    return server


@pytest.fixture
def client(server):
    client = server.client()
    catch_up(client)
    return client


def test_a_timeout_cancels_the_request(client, server):
    with fails(Status.TIMEOUT) as error:
        client.read(BOARD, timeout_ms=1000)
    assert error.retryable
    server.expect(READ).wait_cancelled()


def test_one_token_cancels_all_the_calls_that_it_serves(client, server):
    cancel = Cancel()
    calls = [
        in_background(client.read, BOARD, cancel=cancel, timeout_ms=FOREVER),
        client.start.read(f"{BOARD}/design", cancel=cancel),
    ]
    requests = [server.expect(READ) for _ in calls]
    cancel.fire()
    for call, request in zip(calls, requests, strict=True):
        with fails(Status.CANCELLED):
            call.result()
        request.wait_cancelled()


def test_a_token_fired_beforehand_sends_nothing(client, server):
    cancel = Cancel()
    cancel.fire()
    with fails(Status.CANCELLED):
        client.call_tool("ship", cancel=cancel)
    catch_up(client)
    assert server.seen("tools/call") == []


def test_an_answer_that_comes_too_late_disturbs_nothing(client, server):
    cancel = Cancel()
    abandoned = client.start.read(BOARD, cancel=cancel)
    late = server.expect(READ)
    cancel.fire()
    with fails(Status.CANCELLED):
        abandoned.result()
    read = client.start.read(BOARD)
    current = server.expect(READ)
    late.answer({"contents": [{"uri": BOARD, "text": "late"}]})
    server.serve(current)
    assert read.result().text == "[ ] design"


def test_a_call_that_was_answered_is_not_cancelled(client, server):
    cancel = Cancel()
    client.call_tool("ship", cancel=cancel)
    cancel.fire()
    catch_up(client)
    assert server.seen("notifications/cancelled") == []


def test_closing_the_client_cancels_its_calls(client, server):
    read = in_background(client.read, BOARD)
    request = server.expect(READ)
    client.close()
    with fails(Status.CANCELLED):
        read.result()
    wait_until(lambda: not request.is_open)
