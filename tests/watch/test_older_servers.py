"""Watching a server from before 2026: sessions, the GET stream, resources/subscribe and ping."""

import queue
import time

import pytest

from support.abi import Status
from support.library import Cancel, fails
from support.scripted import CURRENT, encode, notification
from support.steps import (
    BOARD,
    HASTY,
    LISTEN,
    NOTES,
    OLDER,
    READ,
    assert_live_and_empty,
    catch_up,
    numbered,
    synced_watch,
)
from support.values import items, resynced, updated
from support.waiting import PATIENCE_S, wait_until

SUBSCRIBE = "resources/subscribe"
UNSUBSCRIBE = "resources/unsubscribe"
over_http = pytest.mark.parametrize("transport", ["http"])


@pytest.fixture(params=["http", "sse", "stdio"])
def transport(request):
    return request.param


@pytest.fixture
def server(scripted, transport):
    server = scripted(transport, revision=OLDER)
    server.resources = {BOARD: "board", NOTES: "notes"}
    return server


def the_session(server):
    (session,) = server.sessions.values()
    return session


def with_id(event_id, message):
    return b"id: %b\ndata: %b\n\n" % (event_id, encode(message))


@over_http
def test_the_get_stream_is_open_before_anything_is_subscribed(client, server):
    server.hold("GET")
    watch = client.watch(BOARD)
    get = server.expect("GET")
    catch_up(client)
    assert (server.seen(SUBSCRIBE), watch.poll()) == ([], None)
    server.serve(get)
    assert watch.until_synced() == [resynced(BOARD)]
    assert "text/event-stream" in get.headers["Accept"]


def test_the_resync_waits_until_the_subscription_is_confirmed(client, server):
    server.hold(SUBSCRIBE)
    watch = client.watch(BOARD)
    subscribe = server.expect(SUBSCRIBE)
    catch_up(client)
    assert watch.poll() is None
    server.serve(subscribe)
    assert watch.until_synced() == [resynced(BOARD)]


@over_http
def test_all_that_follows_initialize_has_the_session_the_revision_and_the_users_headers(server):
    server.revision = "2025-06-18"
    client = server.client(headers={"X-Team": "blue"})
    synced_watch(client, BOARD, fetch=True)
    client.close()
    server.expect("DELETE")
    later = server.requests[server.methods.index("initialize") + 1 :]
    sent = {
        (request.session_id, request.headers["MCP-Protocol-Version"], request.headers["X-Team"]) for request in later
    }
    assert sent == {("session-1", "2025-06-18", "blue")}


def test_watches_share_one_session_and_each_hears_its_own(client, server):
    board, notes = synced_watch(client, BOARD), synced_watch(client, NOTES, tools=True)
    server.touch_list("tools")
    server.touch(NOTES)
    assert len(notes.until(updated(NOTES))) == 1
    assert_live_and_empty(board, server)
    assert (len(server.seen("initialize")), len(server.seen("GET"))) == (1, server.transport == "http")


def test_an_update_of_a_sub_resource_is_passed_on(client, server):
    watch = synced_watch(client, BOARD)
    the_session(server).stream.send(notification("resources/updated", uri=f"{BOARD}/design"))
    assert watch.next() == updated(f"{BOARD}/design")


def test_a_sub_resource_that_one_watch_names_still_reaches_the_watch_of_its_parent(client, server):
    parent, _ = synced_watch(client, BOARD), synced_watch(client, f"{BOARD}/design")
    assert_live_and_empty(parent, server, f"{BOARD}/design")


def test_closing_one_watch_never_silences_another_on_the_same_uri(client, server):
    first, second = synced_watch(client, BOARD, NOTES), synced_watch(client, BOARD)
    first.close()
    assert server.expect(UNSUBSCRIBE).params["uri"] == NOTES
    catch_up(client)
    assert_live_and_empty(second, server)
    second.close()
    assert server.expect(UNSUBSCRIBE).params["uri"] == BOARD


@over_http
def test_a_slow_unsubscribe_cannot_overtake_a_new_subscribe(client, server):
    synced_watch(client, NOTES)
    server.hold(UNSUBSCRIBE)
    synced_watch(client, BOARD).close()
    slow = server.expect(UNSUBSCRIBE)
    watch = client.watch(BOARD)
    catch_up(client)
    assert [request.params["uri"] for request in server.seen(SUBSCRIBE)] == [NOTES, BOARD]
    server.serve(slow)
    watch.until_synced()
    assert_live_and_empty(watch, server)


def test_a_uri_whose_subscription_is_refused_is_polled(client, server):
    def refuse_the_notes(request):
        if request.params["uri"] == NOTES:
            request.refuse(-32602, "Cannot subscribe to that")
        else:
            server.serve(request)

    server.on(SUBSCRIBE, refuse_the_notes)
    watch = synced_watch(client, BOARD, NOTES)
    assert (watch.honored(), watch.polled()) == (items(BOARD), items(NOTES))


def test_a_thousand_uris_are_subscribed_without_a_flood_of_connections(client, server):
    assert len(client.watch(*numbered(1000)).until_synced()) == 1000
    assert the_session(server).subscribed == set(numbered(1000))
    assert server.connection_count < 100


@pytest.mark.parametrize("ping_id", [0, "p-1"])
def test_a_ping_is_answered(client, server, ping_id):
    synced_watch(client, BOARD)
    the_session(server).stream.send({"jsonrpc": "2.0", "id": ping_id, "method": "ping"})
    assert server.expect("response").message == {"jsonrpc": "2.0", "id": ping_id, "result": {}}


def test_a_request_that_the_client_does_not_serve_is_refused_even_in_the_middle_of_a_call(client, server):
    catch_up(client)
    server.hold(READ)
    read = client.start.read(BOARD)
    request = server.expect(READ)
    request.send({"jsonrpc": "2.0", "id": request.id, "method": "roots/list"})
    assert server.expect("response").message["error"]["code"] == -32601
    server.serve(request)
    assert read.result().text == "board"


def test_a_change_announced_in_the_answer_to_a_call_reaches_the_watch(client, server):
    watch = synced_watch(client, BOARD)
    server.on("tools/call", lambda r: (r.send(notification("resources/updated", uri=BOARD)), server.serve(r)))
    client.call_tool("complete_task")
    assert watch.next() == updated(BOARD)


@pytest.mark.parametrize("form", ["in a batch", "in the same write", "after the call has returned"])
def test_a_change_that_follows_a_calls_result_reaches_the_watch(client, server, form):
    watch = synced_watch(client, BOARD)
    server.hold("tools/call")
    call = client.start.call_tool("complete_task")
    request = server.expect("tools/call")
    result, change = request.result({"content": []}), notification("resources/updated", uri=BOARD)
    if form == "in a batch":
        request.conclude([result, change])
    elif form == "in the same write":
        request.send(result, change)
    else:
        request.send(result)
        call.result()
        request.send(change)
    watch.until(updated(BOARD))


@pytest.mark.parametrize(("open_id", "cancelled_id"), [(0, "abc"), (7, "7"), ("7", 7)])
def test_cancelling_one_of_the_servers_requests_leaves_another_open(server, open_id, cancelled_id):
    replies = queue.SimpleQueue()
    client = server.client(on_input=lambda _method, _params, reply: replies.put(reply))
    watch = synced_watch(client, BOARD)
    stream = the_session(server).stream
    stream.send({"jsonrpc": "2.0", "id": open_id, "method": "elicitation/create", "params": {}})
    reply = replies.get(timeout=PATIENCE_S)
    stream.send(notification("cancelled", requestId=cancelled_id), notification("resources/updated", uri=BOARD))
    watch.until(updated(BOARD))
    reply.send({"action": "decline"})
    assert server.expect("response").id == open_id


@over_http
def test_a_get_that_is_never_answered_holds_up_no_request(server):
    server.hold("GET")
    client = server.client(on_input=lambda _method, _params, reply: reply.fail())
    assert client.read(BOARD).text == "board"
    assert client.call_tool("ship").text == "ship"
    assert server.expect("GET").is_open


def test_a_batch_of_notifications_is_not_missed(client, server):
    server.revision = "2025-03-26"
    watch = synced_watch(client, BOARD)
    the_session(server).stream.send([notification("resources/updated", uri=BOARD)])
    wait_until(lambda: watch.next().uri == BOARD)


@over_http
@pytest.mark.parametrize("status", [404, 400])
def test_a_forgotten_session_is_replaced_subscribed_again_and_resynced(client, server, status):
    server.expired_status = status
    watch = synced_watch(client, BOARD)
    server.restart()
    assert resynced(BOARD) in watch.until_synced()
    assert the_session(server).subscribed == {BOARD}
    assert [request.session_id for request in server.seen("initialize")] == [None, None]
    assert_live_and_empty(watch, server)


@over_http
@pytest.mark.parametrize("status", [404, 400])
def test_a_call_that_finds_the_session_expired_succeeds_in_a_new_one_and_watches_follow(client, server, status):
    server.expired_status = status
    watch = synced_watch(client, BOARD)
    server.sessions.clear()
    assert client.read(NOTES).text == "notes"
    assert resynced(BOARD) in watch.until_synced()
    assert_live_and_empty(watch, server)


@over_http
def test_a_get_stream_that_ends_is_a_gap_which_the_session_outlives(client, server):
    watch = synced_watch(client, BOARD)
    server.expect("GET").finish()
    watch.until(resynced(BOARD))
    server.touch(BOARD)
    watch.until(updated(BOARD))
    assert list(server.sessions) == ["session-1"]


@over_http
def test_a_restarted_server_that_takes_any_session_id_is_subscribed_again(client, server):
    watch = synced_watch(client, *numbered(200))
    the_session(server).subscribed.clear()
    server.expect("GET").drop()
    watch.until_synced()
    assert the_session(server).subscribed == set(numbered(200))


@over_http
def test_a_server_whose_stream_is_open_is_not_asked_its_age_again(client, server):
    watch = synced_watch(client, BOARD)
    watch.add(NOTES)
    assert watch.next() == resynced(NOTES)
    assert len(server.seen(LISTEN)) == 1


@over_http
def test_a_get_stream_with_event_ids_is_resumed_after_its_retry_time(client, server):
    watch = synced_watch(client, BOARD, NOTES)
    get = server.expect("GET")
    get.write(b"retry: 300\n" + with_id(b"e-7", notification("resources/updated", uri=BOARD)))
    assert watch.next() == updated(BOARD)
    server.hold_next("GET")
    closed = time.monotonic()
    get.write(b"id: e-8\ndata: {")
    get.finish()
    resumed = server.expect("GET")
    assert resumed.headers["Last-Event-ID"] == "e-7"
    assert resumed.arrived - closed >= 0.3
    resumed.write(with_id(b"e-8", notification("resources/updated", uri=NOTES)))
    wait_until(lambda: watch.next().uri == NOTES)


@over_http
def test_a_server_that_replays_nothing_on_resuming_hides_no_change(client, server):
    watch = synced_watch(client, BOARD)
    get = server.expect("GET")
    get.write(b"id: e-1\nretry: 10\ndata:\n\n")
    get.finish()
    watch.until(resynced(BOARD))


@over_http
def test_a_call_whose_stream_is_closed_is_resumed_and_not_sent_again(client, server):
    catch_up(client)
    server.on("tools/call", lambda request: (request.write(b"id: c-1\nretry: 50\ndata:\n\n"), request.finish()))
    server.hold("GET")
    call = client.start.call_tool("ship")
    request, resumed = server.expect("tools/call"), server.expect("GET")
    assert resumed.headers["Last-Event-ID"] == "c-1"
    resumed.write(with_id(b"c-2", request.result({"content": [{"type": "text", "text": "shipped"}]})))
    assert call.result().text == "shipped"
    assert len(server.seen("tools/call")) == 1


@over_http
def test_a_call_that_cannot_be_resumed_is_lost_and_not_sent_again(client, server):
    catch_up(client)

    def start_and_restart(request):
        request.write(b"id: c-1\nretry: 10\ndata:\n\n")
        server.sessions.clear()
        request.finish()

    server.on("tools/call", start_and_restart)
    with fails(Status.LOST):
        client.call_tool("ship")
    assert len(server.seen("tools/call")) == 1


@over_http
def test_a_get_stream_that_is_refused_as_a_second_one_is_tried_again(client, server):
    server.once("GET", lambda request: request.respond(409))
    watch = client.watch(BOARD, **HASTY)
    wait_until(lambda: watch.honored() == items(BOARD))


@over_http
def test_giving_up_on_a_call_is_said_in_a_notification(client, server):
    catch_up(client)
    server.hold(READ)
    cancel = Cancel()
    client.start.read(BOARD, cancel=cancel)
    read = server.expect(READ)
    cancel.fire()
    assert server.expect("notifications/cancelled").params["requestId"] == read.id


@pytest.mark.parametrize("transport", ["http", "stdio"])
@pytest.mark.parametrize(("before", "after"), [(OLDER, CURRENT), (CURRENT, OLDER)], ids=["upgraded", "rolled back"])
def test_a_server_that_changes_its_revision_while_watched_is_followed(client, server, before, after):
    server.revision = before
    watch = synced_watch(client, BOARD)
    server.revision = after
    server.restart()
    assert resynced(BOARD) in watch.until_synced()
    assert_live_and_empty(watch, server)
    assert client.server_info().server.revision == after


@over_http
def test_a_stateless_server_that_is_upgraded_is_polled_no_more(client, server):
    server.stateless = True
    watch = synced_watch(client, BOARD)
    assert watch.polled() == items(BOARD)
    server.revision = CURRENT
    wait_until(lambda: (watch.honored(), watch.polled()) == (items(BOARD), items()))


@over_http
@pytest.mark.parametrize("cut_by", ["the server", "the host"])
def test_a_call_that_is_cut_short_may_have_carried_a_change_so_watches_resync(client, server, cut_by):
    watch = synced_watch(client, BOARD)
    server.on("tools/call", lambda request: request.write(b": working\n\n"))
    cancel = Cancel()
    client.start.call_tool("complete_task", cancel=cancel)
    call = server.expect("tools/call")
    catch_up(client)
    call.drop() if cut_by == "the server" else cancel.fire()
    watch.until(resynced(BOARD))


def test_a_removed_item_gets_no_events_from_a_server_that_cannot_unsubscribe(client, server):
    server.on(UNSUBSCRIBE, lambda request: request.refuse(-32601, "Method not found"))
    watch = synced_watch(client, BOARD)
    watch.add(NOTES)
    assert watch.next() == resynced(NOTES)
    watch.remove(NOTES)
    server.expect(UNSUBSCRIBE)
    catch_up(client)
    server.touch(NOTES)
    assert_live_and_empty(watch, server)


@over_http
def test_a_watch_that_started_empty_follows_an_upgrade_too(client, server):
    server.stateless = True
    watch = synced_watch(client)
    watch.add(BOARD)
    watch.until(resynced(BOARD))
    server.revision = CURRENT
    wait_until(lambda: (watch.honored(), watch.polled()) == (items(BOARD), items()))


def test_a_watch_on_a_part_does_not_silence_the_watch_on_the_whole(client, server):
    part = f"{BOARD}:design"
    whole, _ = synced_watch(client, BOARD), synced_watch(client, part)
    server.touch(part)
    assert whole.next() == updated(part)


@over_http
def test_the_stream_for_requests_for_input_is_opened_again_after_a_cut(server):
    client = server.client(on_input=lambda method, params, reply: reply.send({"action": "decline"}))
    client.call_tool("complete_task")
    server.expect("GET").drop()
    wait_until(lambda: client.call_tool("complete_task") and len(server.seen("GET")) == 2)
