"""Tasks on the TypeScript SDK and FastMCP, which are polled, and on tower-mcp, which pushes."""

import subprocess

from support.abi import ROOT, Status
from support.deployments import against, over_both
from support.library import Cancel, fails
from support.steps import OLDER
from support.tasks import ADA, Forms, Reports
from support.waiting import PATIENCE_S, wait_until

SERVERS = ("typescript-tasks", "fastmcp-tasks", "tower-tasks")
EVERY = over_both(*SERVERS)
OVER_HTTP = [f"{name} http" for name in SERVERS]


def baking(client, **options):
    """A call whose task runs until the tool `open_oven` is called, and that task's id."""
    reports = Reports()
    call = client.start.call_tool("bake", on_task=reports, **options)
    return call, reports.wait_for("working", "in the oven")


def run_example(real, **env):
    arguments = [ROOT / "target/examples/task", real.url]
    return subprocess.run(arguments, env=env, capture_output=True, text=True, timeout=PATIENCE_S)


def status_of(client, task_id):
    return client.request("tasks/get", {"taskId": task_id}).json["status"]


@against(*EVERY)
def test_a_task_is_followed_through_its_question_and_a_token_cancels_another(real):
    forms, reports, cancel = Forms(), Reports(), Cancel()
    client = real.client(on_input=forms)
    call = client.start.call_tool("greet", on_task=reports, tag=7)
    form = forms.next()
    assert (form.params["message"], form.tag) == ("Who?", 7)
    form.reply.send(ADA)
    assert call.result().text == "hello Ada"
    statuses = [status for status, _ in reports.seen]
    assert ("input_required" in statuses, statuses[-1], forms.count) == (True, "completed", 1)

    call, task_id = baking(client, cancel=cancel)
    cancel.fire()
    with fails(Status.CANCELLED):
        call.result()
    wait_until(lambda: status_of(client, task_id) == "cancelled")


@against(*OVER_HTTP)
def test_a_tool_that_must_be_a_task_needs_no_on_task(real):
    client = real.client(on_input=lambda _method, _params, reply: reply.send(ADA))
    assert client.call_tool("greet").text == "hello Ada"


@against(*OVER_HTTP)
def test_a_task_outlives_its_client_and_another_process_takes_it_up(real):
    client = real.client()
    call, task_id = baking(client)
    client.close()
    with fails(Status.CANCELLED):
        call.result()

    client = real.client()
    with fails(Status.TIMEOUT, "mcp_task_wait"):
        client.task_wait(task_id, timeout_ms=200)
    assert status_of(client, task_id) == "working"
    client.call_tool("open_oven")
    assert run_example(real, TASK_ID=task_id).stdout.endswith("\nbaked\n")
    with fails(Status.NOT_FOUND):
        client.task_wait("no-such-task")


@against("tower-tasks http")
def test_the_example_leaves_its_task_running_when_it_gives_up(real):
    # On a busy machine its second may pass before the task is made.
    first = wait_until(lambda: (run := run_example(real)).stdout and run)
    assert (first.returncode, "mcp_task_wait" in first.stderr) == (1, True)
    assert status_of(real.client(), first.stdout.split()[0]) == "working"


@against("fastmcp-tasks http")
def test_a_tool_that_may_be_a_task_is_one_only_with_on_task(real):
    client, reports = real.client(), Reports()
    assert client.request("tools/call", {"name": "toast"}).json["resultType"] == "complete"
    assert client.call_tool("toast", on_task=reports).text == "toasted"
    assert reports.seen[-1] == ("completed", None)


@against("typescript-tasks http")
def test_a_task_ends_as_the_call_would_have(real):
    client = real.client()
    burnt = client.call_tool("burn")
    assert (burnt.text, burnt.is_error) == ("burnt", True)
    with fails(Status.REJECTED, "the oven exploded") as error:
        client.call_tool("explode")
    assert (error.rpc_code, error.data) == (-32001, {"degrees": 900})

    call, task_id = baking(client)
    client.request("tasks/cancel", {"taskId": task_id})
    with fails(Status.CANCELLED, "on the server"):
        call.result()


@against("typescript-tasks http")
def test_a_host_can_drive_a_task_by_itself(real):
    """This server refuses a request about a task that lacks its Mcp-Name header, or the extension."""
    client = real.client()
    created = client.request("tools/call", {"name": "burn"}).json
    assert created["resultType"] == "task"
    assert status_of(client, created["taskId"]) == "completed"


@against("tower-tasks push-only")
def test_a_pushed_result_needs_no_poll(real):
    client = real.client(on_input=lambda _method, _params, reply: reply.send(ADA))
    assert client.call_tool("greet").text == "hello Ada"


@against("typescript-tasks http")
def test_an_older_revision_has_no_such_tasks(real):
    with fails(Status.UNSUPPORTED, "mcp_request"):
        real.client(revision=OLDER).task_wait("any")
