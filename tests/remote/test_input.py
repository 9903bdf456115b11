"""A server's requests for input: `input_required`, and an older server's `elicitation/create`."""

import json
import queue

import pytest

from support.abi import Status
from support.deployments import against, over_both
from support.library import Cancel, fails
from support.scripted import META
from support.waiting import PATIENCE_S

OLDER = "2025-11-25"
MAX_ROUNDS = 10
QUESTION = {"method": "elicitation/create", "params": {"message": "Sure?", "requestedSchema": {"type": "object"}}}
YES = {"action": "accept", "content": {"sure": True}}


def agree(_method, _params, reply):
    reply.send(YES)


def needs(**fields):
    return lambda request: request.answer({"resultType": "input_required", **fields})


def client_with_dialog(server):
    """A client whose host answers from the test's thread, and the way to get each reply."""
    replies = queue.SimpleQueue()
    return server.client(on_input=lambda *asked: replies.put(asked[-1])), lambda: replies.get(timeout=PATIENCE_S)


@against(*over_both("travel"))
@pytest.mark.parametrize("revision", [None, OLDER])
def test_a_real_tool_asks_twice_and_gets_both_answers(real, revision):
    answers, asked = {"Which city?": "Kyōto", "Which hotel in Kyōto?": "Ryokan"}, []

    def answer(method, params, reply):
        asked.append(method)
        reply.send({"action": "accept", "content": {"value": answers[params["message"]]}})

    assert real.client(on_input=answer, revision=revision).call_tool("book").text == "booked Ryokan in Kyōto"
    assert asked == ["elicitation/create"] * 2


@against(*over_both("everything"))
def test_a_real_older_server_gets_the_users_refusal(real):
    client = real.client(on_input=lambda _method, _params, reply: reply.send({"action": "decline"}))
    assert "declined" in client.call_tool("trigger-elicitation-request").items[0].text


@pytest.mark.parametrize(
    ("options", "declared"),
    [
        ({}, {}),
        ({"on_input": agree}, {"elicitation": {}}),
        ({"on_input": agree, "capabilities": {"roots": {}}}, {"roots": {}}),
        ({"capabilities": {"extensions": {"com.example/ui": {}}}}, {"extensions": {"com.example/ui": {}}}),
    ],
    ids=["no callback", "a callback", "a callback for roots", "an extension without a callback"],
)
def test_the_hosts_capabilities_are_declared_and_else_elicitation_if_it_has_a_callback(scripted, options, declared):
    current, older = scripted("http"), scripted("http", revision=OLDER)
    for server in (current, older):
        server.client(**options).list_tools()
    assert current.expect("tools/list").params["_meta"][META + "clientCapabilities"] == declared
    assert older.expect("initialize").params["capabilities"] == declared


def test_the_retry_has_a_new_id_the_same_arguments_the_state_and_every_answer(server):
    state = 'opaque "\\ \0 é'
    server.once("tools/call", needs(requestState=state, inputRequests={"first": QUESTION, "second": QUESTION}))
    assert server.client(on_input=agree).call_tool("tool", {"a": 1}).text == "tool"
    first, retry = server.seen("tools/call")
    assert retry.id != first.id
    assert retry.params == {**first.params, "requestState": state, "inputResponses": {"first": YES, "second": YES}}


def test_a_round_carries_nothing_over_from_the_one_before(server):
    server.once("tools/call", needs(requestState="one", inputRequests={"first": QUESTION}))
    server.once("tools/call", needs(inputRequests={"second": QUESTION}))
    server.client(on_input=agree).call_tool("tool")
    last = server.seen("tools/call")[-1].params
    assert ("requestState" in last, last["inputResponses"]) == (False, {"second": YES})


def test_a_state_alone_needs_no_callback(server, client):
    server.once("prompts/get", needs(requestState="later"))
    server.on("prompts/get", lambda request: request.answer({"messages": []}))
    client.get_prompt("prompt")
    assert server.seen("prompts/get")[-1].params["requestState"] == "later"


def test_a_server_that_asks_for_ever_is_given_up_on(server):
    server.on("tools/call", needs(requestState="again", inputRequests={"sure": QUESTION}))
    with fails(Status.LIMIT, str(MAX_ROUNDS)):
        server.client(on_input=agree).call_tool("tool")
    assert len(server.seen("tools/call")) == 1 + MAX_ROUNDS


def test_a_question_with_no_callback_fails_and_names_the_option(server, client):
    server.on("tools/call", needs(inputRequests={"sure": QUESTION}))
    with fails(Status.REJECTED, "on_input"):
        client.call_tool("tool")
    assert len(server.seen("tools/call")) == 1


def test_a_read_that_needed_input_is_not_cached(server):
    server.ttl_ms, server.resources["note://a"] = 600_000, "for this answer only"
    server.once("resources/read", needs(inputRequests={"sure": QUESTION}))
    client = server.client(on_input=agree)
    client.read("note://a")
    server.resources["note://a"] = "for anyone"
    assert client.read("note://a").text == "for anyone"


def test_other_calls_go_on_while_the_user_thinks_and_a_bad_answer_may_be_corrected(server):
    server.once("tools/call", needs(inputRequests={"sure": QUESTION}))
    client, next_reply = client_with_dialog(server)
    call = client.start.call_tool("slow")
    reply = next_reply()
    assert client.call_tool("quick").text == "quick"
    for bad in ("{not json", "[]", None):
        with fails(Status.INVALID):
            reply.send(bad)
    reply.send(json.dumps(YES, indent=2))
    assert call.result().text == "slow"


def test_a_host_that_fails_the_reply_cancels_the_call(server):
    server.on("tools/call", needs(inputRequests={"sure": QUESTION}))
    with fails(Status.CANCELLED, "no window"):
        server.client(on_input=lambda _method, _params, reply: reply.fail("no window")).call_tool("tool")
    assert len(server.seen("tools/call")) == 1


def test_an_answer_after_the_call_was_cancelled_goes_nowhere(server):
    server.on("tools/call", needs(inputRequests={"sure": QUESTION}))
    (client, next_reply), cancel = client_with_dialog(server), Cancel()
    call = client.start.call_tool("tool", cancel=cancel)
    reply = next_reply()
    cancel.fire()
    with fails(Status.CANCELLED):
        call.result()
    # The I/O thread withdraws the question, and has done so by the time it has served a later request.
    client.list_tools()
    with fails(Status.CANCELLED):
        reply.send(YES)
    assert len(server.seen("tools/call")) == 1


@pytest.mark.parametrize(
    "options", [{}, {"on_input": lambda _method, _params, reply: reply.fail()}], ids=["no callback", "a failed reply"]
)
def test_an_older_server_is_not_left_waiting_for_an_answer(scripted, transport, options):
    server = scripted(transport, revision=OLDER)
    server.hold("tools/call")
    server.client(revision=OLDER, **options).start.call_tool("tool")
    server.expect("tools/call").send({"jsonrpc": "2.0", "id": "ask-1", **QUESTION})
    answer = server.expect("response").message
    assert (answer["id"], "error" in answer) == ("ask-1", True)
