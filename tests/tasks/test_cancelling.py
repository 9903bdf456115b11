"""Which endings of a call cancel its task."""

import pytest

from support import library
from support.abi import Callbacks, Status
from support.library import Cancel, fails
from support.steps import AN_HOUR_MS, LISTEN
from support.tasks import TASK_ID, Reports, ScriptedTask, declares_tasks


def cancelled_tasks(server):
    """Once the library has sent all that it ever will."""
    library.shut_down()
    return [request.params["taskId"] for request in server.seen("tasks/cancel")]


@pytest.mark.parametrize("ending", ["token", "timeout", "close"])
@pytest.mark.parametrize("start", ["a plain call", "on_task", "task_wait"])
def test_a_token_cancels_a_task_and_so_does_any_ending_if_the_host_lacks_its_id(client, server, start, ending):
    ScriptedTask(server, AN_HOUR_MS)
    client.list_tools()
    cancel = Cancel()
    options = {"cancel": cancel, "timeout_ms": 2000 if ending == "timeout" else AN_HOUR_MS}
    if start == "task_wait":
        call = client.start.task_wait(TASK_ID, **options)
    else:
        call = client.start.call_tool("tool", **options, **({"on_task": Reports()} if start == "on_task" else {}))
    server.expect(LISTEN)
    {"token": cancel.fire, "timeout": call.exception, "close": client.close}[ending]()
    with fails(Status.TIMEOUT if ending == "timeout" else Status.CANCELLED):
        call.result()

    is_cancelled = ending == "token" or start == "a plain call"
    if is_cancelled:
        assert declares_tasks(server.expect("tasks/cancel"))
    assert cancelled_tasks(server) == [TASK_ID] * is_cancelled
    assert not any(call.cancelled.is_set() for call in server.seen("tools/call") if server.transport == "stdio")


def test_a_token_that_has_fired_cancels_the_task_that_it_is_given_for(client, server):
    ScriptedTask(server)
    cancel = Cancel()
    cancel.fire()
    with fails(Status.CANCELLED):
        client.task_wait(TASK_ID, cancel=cancel)
    assert server.expect("tasks/cancel").params["taskId"] == TASK_ID


def test_a_host_that_closes_before_it_has_polled_still_gets_the_id(server):
    ScriptedTask(server, AN_HOUR_MS)
    client, reports = server.client(callbacks=Callbacks.PUMP), Reports()
    client.start.call_tool("tool", on_task=reports)
    server.expect(LISTEN)
    client.close()
    assert (reports.task_id, cancelled_tasks(server)) == (TASK_ID, [])


def test_a_task_that_has_ended_is_not_cancelled(client, server):
    ScriptedTask(server).become("failed", error={"code": -32001, "message": "no flour"})
    with fails(Status.REJECTED):
        client.call_tool("tool")
    assert cancelled_tasks(server) == []


def test_a_task_whose_question_nobody_can_answer_is_cancelled(client, server):
    ScriptedTask(server).ask("who")
    with fails(Status.REJECTED, "on_input"):
        client.call_tool("tool")
    server.expect("tasks/cancel")


def test_a_cancellation_rides_out_a_dropped_connection(http_server):
    ScriptedTask(http_server, AN_HOUR_MS)
    http_server.once("tasks/cancel", lambda request: request.drop())
    cancel = Cancel()
    http_server.client().start.call_tool("tool", cancel=cancel)
    http_server.expect(LISTEN)
    cancel.fire()
    assert [http_server.expect("tasks/cancel").headers["Mcp-Name"] for _ in range(2)] == [TASK_ID] * 2


def test_a_server_that_ignores_the_cancellation_does_not_hold_up_a_shutdown(client, server):
    ScriptedTask(server, AN_HOUR_MS)
    server.hold("tasks/cancel")
    client.start.call_tool("tool")
    server.expect(LISTEN)
    client.close()
    server.expect("tasks/cancel")
    assert cancelled_tasks(server) == [TASK_ID]
