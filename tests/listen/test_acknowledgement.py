"""mcp_listen returns once the server has acknowledged, or says why it has not."""

import pytest

from support.abi import Status
from support.library import Cancel, fails
from support.scripted import META
from support.steps import BOARD, LISTEN, NOTES, OLDER, assert_live_and_empty, catch_up, listening
from support.values import items, updated
from support.waiting import in_background


def test_the_filter_is_sent_as_given(client, server):
    _, stream = listening(client, server, BOARD, NOTES, tools=True, prompts=True, resources=True)
    assert stream.params["notifications"] == {
        "toolsListChanged": True,
        "promptsListChanged": True,
        "resourcesListChanged": True,
        "resourceSubscriptions": [BOARD, NOTES],
    }


def test_nothing_more_than_the_filter_is_asked_for(client, server):
    _, stream = listening(client, server, prompts=True)
    assert [name for name, wanted in stream.params["notifications"].items() if wanted] == ["promptsListChanged"]


def test_listen_returns_only_after_the_acknowledgement(client, server):
    server.hold(LISTEN)
    pending = in_background(client.listen, BOARD)
    stream = server.expect(LISTEN)
    stream.write(b"\n")
    catch_up(client)
    assert not pending.done()
    stream.acknowledge()
    assert pending.result().honored() == items(BOARD)


def test_an_event_on_the_heels_of_the_acknowledgement_is_kept(client, server):
    def acknowledge_and_update(stream):
        honored = stream.params["notifications"]
        stream.send(stream.stamped("subscriptions/acknowledged", notifications=honored), stream.update(BOARD))

    server.on(LISTEN, acknowledge_and_update)
    assert client.listen(BOARD).next() == updated(BOARD)


def test_a_refusal_keeps_the_servers_code_and_words(client, server):
    server.on(LISTEN, lambda request: request.refuse(-32602, "Too many boards", {"most": 3}))
    with fails(Status.REJECTED, "Too many boards") as error:
        client.listen(BOARD)
    assert (error.rpc_code, error.data, error.retryable) == (-32602, {"most": 3}, False)


def test_a_refusal_inside_an_event_stream_is_rejected_too(http_server):
    http_server.on(LISTEN, lambda request: request.send(request.error(-32603, "Subscription limit reached")))
    with fails(Status.REJECTED, "Subscription limit reached") as error:
        http_server.client().listen(BOARD)
    assert error.rpc_code == -32603


def test_a_current_server_that_does_not_serve_listen_rejects_it(client, server):
    server.on(LISTEN, lambda request: request.refuse(-32601, "Method not found", status=404))
    with fails(Status.REJECTED, "Method not found") as error:
        client.listen(BOARD)
    assert (error.rpc_code, error.retryable) == (-32601, False)
    assert "initialize" not in server.methods


def test_a_result_with_no_acknowledgement_is_closed(client, server):
    server.on(LISTEN, lambda request: request.end())
    with fails(Status.CLOSED):
        client.listen(BOARD)


def test_a_drop_before_the_acknowledgement_is_lost(client, server):
    catch_up(client)
    server.on(LISTEN, lambda request: request.drop())
    with fails(Status.LOST) as error:
        client.listen(BOARD)
    assert error.retryable


def test_no_acknowledgement_in_time_cancels_the_request(client, server):
    catch_up(client)
    server.hold(LISTEN)
    with fails(Status.TIMEOUT) as error:
        client.listen(BOARD, timeout_ms=1000)
    assert error.retryable
    server.expect(LISTEN).wait_cancelled()


def test_a_cancel_token_ends_the_wait_and_the_request(client, server):
    server.hold(LISTEN)
    cancel = Cancel()
    pending = in_background(client.listen, BOARD, cancel=cancel)
    stream = server.expect(LISTEN)
    cancel.fire()
    with fails(Status.CANCELLED):
        pending.result()
    stream.wait_cancelled()


def test_the_options_bound_only_the_wait_for_the_acknowledgement(client, server):
    catch_up(client)
    cancel = Cancel()
    sub = client.listen(BOARD, timeout_ms=2000, cancel=cancel)
    cancel.fire()
    assert sub.poll(2200) is None
    assert_live_and_empty(sub, server)


def test_an_older_server_is_unsupported_and_the_message_points_to_watch(scripted, transport):
    with fails(Status.UNSUPPORTED, "mcp_watch") as error:
        scripted(transport, revision=OLDER).client().listen(BOARD)
    assert not error.retryable


def test_an_empty_filter_is_invalid(client, server):
    with fails(Status.INVALID, "filter"):
        client.listen()
    assert server.requests == []


@pytest.mark.parametrize(
    ("acknowledged", "honored"),
    [
        ({"toolsListChanged": True, "resourceSubscriptions": [NOTES]}, items(NOTES, tools=True)),
        ({"toolsListChanged": False, "promptsListChanged": True, "somethingNew": 1}, items(prompts=True)),
        ({}, items()),
    ],
)
def test_honored_is_what_the_server_agreed_to(client, server, acknowledged, honored):
    server.honor = lambda _: acknowledged
    sub = client.listen(BOARD, NOTES, tools=True, prompts=True)
    assert sub.honored() == honored
    assert sub.poll() is None


def test_the_subscription_id_is_the_requests_and_a_small_integer(client, server):
    sub, stream = listening(client, server, BOARD)
    assert sub.subscription_id == stream.id
    assert type(stream.id) is int and 0 < stream.id < 2**24


@pytest.mark.parametrize("respell", [float, str])
def test_an_id_that_comes_back_as_a_float_or_a_string_matches(client, server, respell):
    def serve_with_respelt_id(request):
        request.id = respell(request.id)
        server.serve(request)

    server.on("*", serve_with_respelt_id)
    sub, stream = listening(client, server, BOARD)
    assert stream.update(BOARD)["params"]["_meta"][META + "subscriptionId"] == respell(sub.subscription_id)
    assert_live_and_empty(sub, server)
    stream.end()
    with fails(Status.CLOSED):
        sub.next()
