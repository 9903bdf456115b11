"""Which call a request for input belongs to, and telling the host when it is withdrawn."""

import queue
import threading

import pytest

from support.abi import Callbacks, Status
from support.deployments import against, over_both
from support.library import Cancel, fails
from support.scripted import notification
from support.steps import OLDER
from support.tasks import ADA, QUESTION, Forms
from support.waiting import PATIENCE_S, Pending, wait_until


@pytest.fixture
def forms():
    return Forms()


@pytest.fixture
def asking_server(server):
    server.answers("tools/call", {"resultType": "input_required", "inputRequests": {"who": QUESTION}})
    return server


@pytest.fixture
def older_server(scripted, transport):
    server = scripted(transport, revision=OLDER)
    server.hold("tools/call")
    return server


def ask(call, request_id="ask-1", question=QUESTION):
    call.send({"jsonrpc": "2.0", "id": request_id, **question})


@against(*over_both("travel"))
@pytest.mark.parametrize("revision", [None, OLDER])
def test_a_real_servers_question_has_its_calls_tag_and_is_withdrawn_with_it(real, forms, revision):
    client, cancel = real.client(on_input=forms, revision=revision), Cancel()
    client.start.call_tool("book", tag=2**63 + 1, cancel=cancel)
    first = forms.next()
    first.reply.send({"action": "accept", "content": {"value": "Oslo"}})
    second = forms.next()
    cancel.fire()
    assert [(form.tag, form.withdrawn.result()) for form in (first, second)] == [(2**63 + 1, False), (2**63 + 1, True)]


def test_of_two_calls_only_the_cancelled_ones_form_closes(asking_server, forms):
    client, cancel = asking_server.client(on_input=forms), Cancel()
    client.start.call_tool("tool", tag=1)
    client.start.call_tool("tool", tag=2, cancel=cancel)
    by_tag = {form.tag: form for form in (forms.next(), forms.next())}
    cancel.fire()
    assert by_tag[2].withdrawn.result() is True
    by_tag[1].reply.send(ADA)
    assert by_tag[1].withdrawn.result() is False


@pytest.mark.parametrize("mode", list(Callbacks))
def test_a_close_tells_a_blocked_form_and_returns_after_that(asking_server, mode):
    is_open, ended = threading.Event(), Pending()

    def modal_form(_method, _params, reply):
        reply.on_end(ended.set_result)
        is_open.set()
        ended.result()

    client = asking_server.client(on_input=modal_form, callbacks=mode)
    client.start.call_tool("tool")
    assert is_open.wait(PATIENCE_S)
    client.close()
    assert ended.result(timeout=0) is True


def test_with_the_pump_the_end_is_told_inside_a_poll(asking_server):
    replies, threads = queue.SimpleQueue(), []
    client = asking_server.client(on_input=lambda *asked: replies.put(asked[-1]), callbacks=Callbacks.PUMP)
    client.start.call_tool("tool")
    reply = replies.get(timeout=PATIENCE_S)
    reply.on_end(lambda withdrawn: threads.append((withdrawn, threading.get_ident())))
    with fails(Status.INVALID, "already"):
        reply.on_end(print)
    reply.fail()
    with fails(Status.CANCELLED):
        reply.on_end(print)
    wait_until(lambda: client.poll(10) and threads)
    assert threads == [(False, threading.get_ident())]


def test_a_slow_callback_still_finds_the_tag_of_a_question_that_is_withdrawn(asking_server):
    cancel, seen = Cancel(), Pending()

    def slow(_method, _params, reply):
        ended = Pending()
        reply.on_end(ended.set_result)
        cancel.fire()
        seen.set_result((ended.result(), reply.tag))

    asking_server.client(on_input=slow).start.call_tool("tool", tag=5, cancel=cancel)
    assert seen.result() == (True, 5)


def test_an_older_servers_question_among_two_calls_is_traced_only_by_its_stream(older_server, forms):
    client = older_server.client(on_input=forms)
    for tag in (1, 2):
        client.start.call_tool("tool", tag=tag)
        call = older_server.expect("tools/call")
    ask(call)
    assert forms.next().tag == (2 if older_server.transport == "http" else 0)


def test_a_request_for_the_roots_is_not_taken_for_the_only_calls(scripted, forms):
    server = scripted("stdio", revision=OLDER)
    server.hold("tools/call")
    server.client(on_input=forms).start.call_tool("tool", tag=1)
    ask(server.expect("tools/call"), question={"method": "roots/list"})
    assert forms.next().tag == 0


@pytest.mark.parametrize("cause", ["the server withdraws it", "the call is cancelled", "the call fails", "a crash"])
def test_an_older_servers_question_is_withdrawn(older_server, forms, cause):
    cancel = Cancel()
    older_server.client(on_input=forms).start.call_tool("tool", cancel=cancel)
    call = older_server.expect("tools/call")
    ask(call)
    form = forms.next()
    match cause:
        case "the server withdraws it":
            call.send(notification("cancelled", requestId="ask-1"))
        case "the call is cancelled":
            cancel.fire()
            assert "error" in older_server.expect("response").message
        case "the call fails":
            call.refuse(-32603, "it timed out")
        case "a crash":
            older_server.stop()
    assert form.withdrawn.result() is True


def test_an_older_servers_question_may_outlast_its_calls_result(older_server, forms):
    client = older_server.client(on_input=forms)
    pending = client.start.call_tool("tool")
    call = older_server.expect("tools/call")
    ask(call)
    form = forms.next()
    older_server.serve(call)
    pending.result()
    client.list_tools()
    form.reply.send(ADA)
    assert older_server.expect("response").message["result"] == ADA
