"""Declaring the extension, polling, pushes and failures, on a server that does what real ones will not on demand."""

import itertools
import json
import threading

import pytest

from support.abi import Callbacks, LogLevel, Status
from support.library import fails
from support.scripted import META, notification
from support.steps import AN_HOUR_MS, LISTEN, catch_up
from support.tasks import TASK_ID, TASKS, Reports, ScriptedTask, declares_tasks
from support.waiting import wait_until

MOST_STREAMS = 64


def lacks(capabilities):
    return lambda request: request.refuse(-32021, "Missing", {"requiredCapabilities": capabilities}, status=400)


def test_the_extension_is_declared_only_with_on_task_and_beside_the_hosts_own(server):
    own = {"roots": {}, "extensions": {"com.example/ui": {"a": 1}}}
    client = server.client(capabilities=own)
    client.call_tool("quick")
    client.call_tool("quick", on_task=Reports())
    client.list_tools(on_task=Reports())
    requests = [*server.seen("tools/call"), server.expect("tools/list")]
    declared = [request.params["_meta"][META + "clientCapabilities"] for request in requests]
    assert declared == [own, {"roots": {}, "extensions": {**own["extensions"], TASKS: {}}}, own]


@pytest.mark.parametrize(
    ("required", "options", "declared"),
    [
        ({"extensions": {TASKS: {}}}, {}, [False, True]),
        ({"extensions": {TASKS: {}}}, {"on_task": Reports()}, [True]),
        ({"extensions": {"com.example/other": {}}}, {}, [False]),
        ({"sampling": {}}, {}, [False]),
    ],
)
def test_a_call_is_sent_again_only_to_add_the_extension_that_the_server_names(
    client, server, required, options, declared
):
    server.on("tools/call", lacks(required))
    with fails(Status.REJECTED):
        client.call_tool("tool", **options)
    assert list(map(declares_tasks, server.seen("tools/call"))) == declared


def test_an_older_server_that_names_the_extension_is_not_asked_twice(scripted):
    server = scripted("stdio", revision="2025-11-25")
    server.on("tools/call", lacks({"extensions": {TASKS: {}}}))
    with fails(Status.REJECTED):
        server.client().call_tool("tool")
    assert len(server.seen("tools/call")) == 1


def test_half_a_surrogate_pair_and_an_empty_array_for_a_map_cost_a_task_nothing(client, server):
    task, reports = ScriptedTask(server), Reports()
    task.complete()
    state = {"resultType": "complete", **task.state, "statusMessage": "cut \ud83d", "inputRequests": []}
    server.on("tasks/get", lambda request: request.conclude(json.dumps(request.result(state)).encode()))
    assert client.call_tool("tool", on_task=reports).text == "done"
    assert reports.seen[-1] == ("completed", "cut \ufffd")


def test_each_change_is_reported_once_on_the_calling_thread(client, server):
    task, seen = ScriptedTask(server), []
    states = [{}, {"statusMessage": "half"}, {"statusMessage": "half"}]
    for fields in states:
        server.once("tasks/get", lambda request, fields=fields: (task.become("working", **fields), task.get(request)))
    server.once("tasks/get", lambda request: (task.complete(), task.get(request)))
    result = client.call_tool("tool", on_task=lambda *told: seen.append((*told, threading.get_ident())))
    assert result.text == "done"
    expected = [("working", None), ("working", "half"), ("completed", None)]
    assert seen == [(TASK_ID, *each, threading.get_ident()) for each in expected]


def test_a_twins_reports_come_in_the_pump(server):
    ScriptedTask(server).complete()
    client, threads = server.client(callbacks=Callbacks.PUMP), []
    call = client.start.task_wait(TASK_ID, on_task=lambda *_: threads.append(threading.get_ident()))
    wait_until(lambda: client.poll(10) and call.done())
    assert (call.result().text, threads) == ("done", [threading.get_ident()])


@pytest.mark.parametrize(("asked_ms", "least_s"), [(300, 0.3), (0, 0.05)])
def test_polls_keep_to_the_servers_pace_and_never_spin(http_server, asked_ms, least_s):
    task = ScriptedTask(http_server, asked_ms)
    http_server.client().start.call_tool("tool")
    task.wait_for_polls(2)
    requests = [http_server.expect("tools/call"), *http_server.seen("tasks/get")]
    assert min(later.arrived - earlier.arrived for earlier, later in itertools.pairwise(requests)) >= least_s
    assert {(request.headers["Mcp-Name"], declares_tasks(request)) for request in requests[1:]} == {(TASK_ID, True)}


def test_a_task_that_is_born_finished_is_fetched_at_once(client, server):
    task = ScriptedTask(server, AN_HOUR_MS)
    task.complete()
    server.answers("tools/call", {"resultType": "task", "taskId": TASK_ID, "status": "completed", "content": []})
    assert client.call_tool("tool").text == "done"


@pytest.mark.parametrize("is_stamped", [True, False])
def test_a_pushed_state_needs_no_poll_and_another_tasks_is_ignored(client, server, is_stamped):
    task, reports = ScriptedTask(server, AN_HOUR_MS, pushes=True), Reports()
    call = client.start.call_tool("tool", on_task=reports)
    stream = server.expect(LISTEN)
    assert (stream.params["notifications"], declares_tasks(stream)) == ({"taskIds": [TASK_ID]}, True)
    server.expect("tasks/get")
    stream.send(stream.stamped("tasks", taskId="another", status="cancelled"))
    task.complete("pushed")
    stream.send(stream.stamped("tasks", **task.state) if is_stamped else notification("tasks", **task.state))
    assert call.result().text == "pushed"
    assert len(server.seen("tasks/get")) == 1
    stream.wait_cancelled()


def test_what_happened_before_an_acknowledgement_is_not_missed(client, server):
    task = ScriptedTask(server, AN_HOUR_MS, pushes=True)
    call = client.start.call_tool("tool")
    first = server.expect(LISTEN)
    server.expect("tasks/get")
    server.hold(LISTEN)
    first.end()
    second = server.expect(LISTEN)
    task.complete()
    second.acknowledge()
    assert call.result().text == "done"


def test_an_acknowledgement_during_a_poll_brings_another_poll(client, server):
    task = ScriptedTask(server, pushes=True)
    server.hold(LISTEN)
    server.hold_next("tasks/get")
    call = client.start.call_tool("tool")
    stream, poll = server.expect(LISTEN), server.expect("tasks/get")
    stream.acknowledge()
    catch_up(client)
    stale = {**task.state, "pollIntervalMs": AN_HOUR_MS}
    task.complete()
    poll.answer(stale)
    assert call.result().text == "done"


@pytest.mark.parametrize("listen", ["is silent", "declines", "refuses", "hangs"])
def test_polling_carries_on_whatever_becomes_of_the_listen(client, server, listen):
    task = ScriptedTask(server, pushes=listen == "is silent")
    if listen == "refuses":
        server.on(LISTEN, lambda request: request.refuse(-32601, "Method not found"))
    if listen == "hangs":
        server.hold(LISTEN)
    call = client.start.call_tool("tool")
    stream = server.expect(LISTEN)
    task.wait_for_polls(2)
    if listen == "declines":
        stream.wait_cancelled()
    task.complete()
    assert call.result().text == "done"
    assert len(server.seen(LISTEN)) == 1


def test_only_so_many_tasks_have_a_stream(stdio_server):
    ScriptedTask(stdio_server, AN_HOUR_MS, pushes=True)
    client, count = stdio_server.client(), MOST_STREAMS + 5
    for _ in range(count):
        client.start.call_tool("tool")
    wait_until(lambda: len(stdio_server.seen("tools/call")) == count and len(stdio_server.streams) >= MOST_STREAMS)
    catch_up(client)
    assert len(stdio_server.seen(LISTEN)) == MOST_STREAMS


def test_a_task_rides_out_a_server_that_is_down_and_the_call_is_not_repeated(server):
    task, lines = ScriptedTask(server), []
    call = server.client(log_level=LogLevel.DEBUG, on_log=lambda _level, line: lines.append(line)).start.call_tool(
        "tool"
    )
    server.expect("tasks/get")
    server.stop()
    wait_until(lambda: sum("polled again" in line for line in lines) >= 2)
    task.complete()
    server.start()
    assert call.result().text == "done"
    assert len(server.seen("tools/call")) == 1


def test_a_rate_limit_is_waited_out(http_server):
    ScriptedTask(http_server).complete()

    def limit(request):
        request.answer_headers["Retry-After"] = "1"
        request.respond(429)

    http_server.once("tasks/get", limit)
    assert http_server.client().call_tool("tool").text == "done"
    first, second = http_server.seen("tasks/get")
    assert second.arrived - first.arrived >= 1


def test_failing_polls_end_with_the_tasks_time_to_live(client, server):
    ScriptedTask(server, ttlMs=100)
    server.on("tasks/get", lambda request: request.refuse(-32603, "the store is down"))
    with fails(Status.REJECTED, "the store is down"):
        client.call_tool("tool", timeout_ms=AN_HOUR_MS)


def test_waiting_for_a_task_on_a_server_that_is_not_there_fails_at_once(http_server):
    http_server.stop()
    with fails(Status.UNREACHABLE):
        http_server.client().task_wait(TASK_ID, timeout_ms=AN_HOUR_MS)


@pytest.mark.parametrize(
    ("state", "status", "words"),
    [
        ({"status": "completed"}, Status.PROTOCOL, "no result"),
        ({"status": "completed", "result": {"resultType": "task"}}, Status.PROTOCOL, "resultType"),
        ({"status": "failed", "statusMessage": "out of flour"}, Status.REJECTED, "out of flour"),
        ({"status": 3}, Status.PROTOCOL, "string"),
        ({"status": "working", "taskId": "a\0b"}, Status.PROTOCOL, "taskId"),
    ],
)
def test_a_state_that_makes_no_sense_says_why(http_server, state, status, words):
    ScriptedTask(http_server).state = {"taskId": TASK_ID, **state}
    with fails(status, words):
        http_server.client().call_tool("tool")


def test_only_a_tool_call_may_become_a_task(client, server):
    server.answers("prompts/get", {"resultType": "task", "taskId": TASK_ID, "status": "working"})
    with fails(Status.PROTOCOL, "resultType"):
        client.get_prompt("prompt")


@pytest.mark.parametrize("method", ["tools/call", "resources/read", "tools/list", "com.example/other"])
@pytest.mark.parametrize(
    "result",
    [{"resultType": "later", "at": 1}, {"resultType": "input_required", "inputRequests": {"a": {"method": "m"}}}],
)
def test_a_request_of_the_hosts_making_gets_a_result_of_any_type(http_server, method, result):
    http_server.answers(method, result)
    assert http_server.client().request(method).json == result


@pytest.mark.parametrize("task_id", [None, "", "x" * 20_000], ids=["null", "empty", "long"])
def test_what_cannot_be_a_tasks_id_is_invalid(http_server, task_id):
    with fails(Status.INVALID, "task_id"):
        http_server.client().task_wait(task_id)
