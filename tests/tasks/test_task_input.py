"""A task's requests for input."""

import pytest

from support.abi import Status
from support.library import fails
from support.steps import AN_HOUR_MS, LISTEN, catch_up
from support.tasks import ADA, Forms, ScriptedTask
from support.waiting import wait_until


@pytest.fixture
def forms():
    return Forms()


@pytest.fixture
def client(server, forms):
    return server.client(on_input=forms)


def test_each_key_is_asked_once_however_often_it_is_listed(client, server, forms):
    task = ScriptedTask(server)
    task.ask("a", "b")
    call = client.start.call_tool("tool")
    first = forms.next()
    task.wait_for_polls(2)
    first.reply.send(ADA)
    forms.next().reply.send(ADA)
    assert server.expect("tasks/update").params["inputResponses"] == {"a": ADA, "b": ADA}
    task.wait_for_polls(2)
    task.ask("a", "c")
    forms.next().reply.send(ADA)
    assert server.expect("tasks/update").params["inputResponses"] == {"c": ADA}
    task.complete()
    assert (call.result().text, forms.count, first.withdrawn.result()) == ("done", 3, False)


@pytest.mark.parametrize("status", ["working", "cancelled"])
def test_a_question_that_the_task_no_longer_has_is_withdrawn(client, server, forms, status):
    task = ScriptedTask(server)
    task.ask("a")
    client.start.call_tool("tool")
    form = forms.next()
    task.become(status)
    assert form.withdrawn.result() is True
    with fails(Status.CANCELLED):
        form.reply.send(ADA)
    assert server.seen("tasks/update") == []


def test_an_older_state_that_arrives_late_does_not_close_a_form(client, server, forms):
    task = ScriptedTask(server, AN_HOUR_MS, pushes=True)
    server.hold_next("tasks/get")
    client.start.call_tool("tool")
    stream, poll, older = server.expect(LISTEN), server.expect("tasks/get"), task.state
    task.ask("a")
    task.push(stream)
    form = forms.next()
    poll.answer(older)
    catch_up(client)
    stream.send(stream.stamped("tasks", **older))
    server.expect("tasks/get")
    catch_up(client)
    form.reply.send(ADA)
    assert (server.expect("tasks/update").params["inputResponses"], forms.count) == ({"a": ADA}, 1)


@pytest.mark.parametrize("has_arrived", [False, True])
def test_an_answer_whose_connection_drops_is_sent_again_only_if_the_task_still_lacks_it(
    http_server, forms, has_arrived
):
    task = ScriptedTask(http_server)
    task.ask("a")
    http_server.once("tasks/update", lambda request: (has_arrived and task.become("working"), request.drop()))
    http_server.client(on_input=forms).start.call_tool("tool")
    forms.next().reply.send(ADA)
    http_server.expect("tasks/update")
    task.wait_for_polls(3)
    assert (len(http_server.seen("tasks/update")), forms.count) == (1 if has_arrived else 2, 1)


def test_an_answer_is_sent_again_though_pushes_come_faster_than_polls(http_server, forms):
    task = ScriptedTask(http_server, poll_interval_ms=3_600_000, pushes=True)
    task.ask("a")
    http_server.once("tasks/update", lambda request: request.drop())
    http_server.client(on_input=forms).start.call_tool("tool")
    forms.next().reply.send(ADA)
    stream = http_server.expect("subscriptions/listen")
    wait_until(lambda: task.push(stream) or len(http_server.seen("tasks/update")) == 2)


def test_an_answer_that_the_server_refuses_fails_the_call(client, server, forms):
    ScriptedTask(server).ask("a")
    server.on("tasks/update", lambda request: request.refuse(-32602, "not a valid result"))
    call = client.start.call_tool("tool")
    forms.next().reply.send({})
    with fails(Status.REJECTED, "not a valid result"):
        call.result()
    assert len(server.seen("tasks/update")) == 1
