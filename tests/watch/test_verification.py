"""What is said to be pushed is read now and then. The simulation in src/client checks the intervals and budgets."""

import time

import pytest

from support.scripted import notification
from support.steps import AN_HOUR_MS, BOARD, NOTES, OLDER, READ, catch_up, numbered, synced_watch
from support.values import items, resynced, updated
from support.waiting import wait_until


@pytest.fixture
def server(http_server):
    http_server.resources = {BOARD: "first", NOTES: "notes"}
    return http_server


@pytest.fixture
def older(server):
    server.revision = OLDER
    return server


def broadcast(server, *uris):
    (session,) = server.sessions.values()
    session.stream.send(*(notification("resources/updated", uri=uri) for uri in uris))


def test_an_item_that_the_host_has_not_read_gets_one_resync_and_stays_pushed(client, server):
    watch = synced_watch(client, BOARD, NOTES)
    client.read(BOARD)
    assert watch.next() == resynced(NOTES)
    wait_until(lambda: len(server.seen(READ)) >= 3)
    catch_up(client)
    assert (watch.poll(), watch.honored()) == (None, items(BOARD, NOTES))


def test_a_tool_call_is_followed_by_a_verification_whatever_the_ttl(client, server):
    server.ttl_ms = AN_HOUR_MS
    watch = synced_watch(client, BOARD, fetch=True)
    server.resources[BOARD] = "second"
    client.call_tool("complete_task")
    assert watch.next().result.text == "second"


def test_an_item_is_pushed_again_once_it_is_announced(client, server):
    watch = synced_watch(client, BOARD, fetch=True)
    server.resources[BOARD] = "second"
    client.call_tool("complete_task")
    wait_until(lambda: watch.polled() == items(BOARD))
    server.touch(BOARD)
    wait_until(lambda: (watch.honored(), watch.polled()) == (items(BOARD), items()))


def test_a_change_that_another_read_of_the_hosts_has_seen_still_gives_an_event(client, server):
    server.ttl_ms = AN_HOUR_MS
    watch = synced_watch(client, BOARD)
    client.read(BOARD)
    server.resources[BOARD] = "second"
    client.read(BOARD, bypass_cache=True)
    assert watch.next() == updated(BOARD)


def test_a_tool_call_evicts_the_cached_reads(client, server):
    server.ttl_ms = AN_HOUR_MS
    assert client.read(BOARD).text == "first"
    server.resources[BOARD] = "second"
    client.call_tool("complete_task")
    assert client.read(BOARD).text == "second"


def test_verification_never_asks_for_input(any_server):
    server, questions = any_server, []
    server.resources[BOARD] = "first"
    client = server.client(on_input=lambda *question: questions.append(question))
    synced_watch(client, BOARD, fetch=True)
    server.expect(READ)
    server.hold(READ)
    client.call_tool("complete_task")
    read, question = server.expect(READ), {"method": "elicitation/create", "params": {}}
    if server.revision == OLDER:
        read.send({"jsonrpc": "2.0", "id": "q", **question})
        assert "error" in server.expect("response").message
    else:
        read.answer({"resultType": "input_required", "inputRequests": {"q": question}})
    catch_up(client)
    assert questions == []


def test_a_part_that_another_watch_holds_still_reaches_the_watch_of_the_whole(client, older):
    older.ttl_ms = AN_HOUR_MS
    board, _ = synced_watch(client, BOARD, fetch=True), synced_watch(client, "task://7")
    older.resources[BOARD] = "second"
    older.touch("task://7")
    assert board.next().result.text == "second"


def test_a_server_that_tells_everyone_of_everything_is_read_within_the_budget(client, older):
    older.resources = dict.fromkeys(numbered(500), "text")
    synced_watch(client, *older.resources, fetch=True)
    started = time.monotonic()
    for _ in range(50):
        broadcast(older, "other://thing")
        catch_up(client)
    wait_until(lambda: len(older.seen(READ)) >= 600)
    assert len(older.seen(READ)) - 500 <= 55 * (time.monotonic() - started) + 2


def test_with_skip_unchanged_a_resync_is_not_skipped_for_an_item_whose_part_was_delivered(client, server):
    part = f"{BOARD}/design"
    server.resources[part] = "open"
    watch = synced_watch(client, BOARD, NOTES, fetch=True, skip_unchanged=True)
    server.streams[0].updated(part)
    assert watch.next() == updated(part)
    server.restart()
    assert [event for event in watch.until_synced() if event.uri] == [resynced(BOARD)]


def test_an_older_server_keeps_only_the_subscriptions_that_are_wanted(client, older):
    watch = synced_watch(client, *numbered(1000), no_polling=True)
    for round_number in range(1, 9):
        watch.remove(*numbered(1000 + 125 * round_number)[: 125 * round_number])
        watch.add(*numbered(1000 + 125 * round_number)[-125:])
        watch.take(125)
    (session,) = older.sessions.values()
    wait_until(lambda: session.subscribed == set(numbered(2000)[1000:]))
