"""mcp_watch_add and mcp_watch_remove."""

from support.abi import Kind, Status
from support.library import fails
from support.steps import BOARD, HASTY, LISTEN, NOTES, READ, assert_live_and_empty, catch_up, numbered, synced_watch
from support.values import OFFLINE, SYNCED, TOOLS_CHANGED, items, resynced, updated
from support.waiting import wait_until


def changes(watch, count):
    """The next events that are about items."""
    return [wait_until(lambda: (event := watch.next()) != SYNCED and event) for _ in range(count)]


def test_an_added_item_gets_its_resync_and_then_its_changes(any_server):
    watch = synced_watch(any_server.client(), BOARD)
    watch.add(NOTES, tools=True)
    assert set(changes(watch, 2)) == {resynced(NOTES), resynced(TOOLS_CHANGED)}
    assert watch.honored() == items(BOARD, NOTES, tools=True)
    any_server.touch(NOTES)
    assert changes(watch, 1) == [updated(NOTES)]


def test_a_watch_may_start_empty(client, server):
    watch = client.watch()
    assert watch.next() == SYNCED
    watch.add(BOARD)
    assert changes(watch, 1) == [resynced(BOARD)]


def test_the_other_items_have_no_gap_while_an_addition_is_pending(client, server):
    watch = synced_watch(client, BOARD)
    first = server.expect(LISTEN)
    server.hold(LISTEN)
    watch.add(NOTES)
    second = server.expect(LISTEN)
    assert_live_and_empty(watch, server)
    server.serve(second)
    assert watch.next() == resynced(NOTES)
    assert first.is_open


def test_adding_what_is_watched_and_removing_what_is_not_costs_no_stream(client, server):
    watch = synced_watch(client, BOARD)
    watch.remove(NOTES, tools=True)
    watch.add(BOARD)
    assert watch.next() == resynced(BOARD)
    assert_live_and_empty(watch, server)
    assert len(server.seen(LISTEN)) == 1


def test_a_run_of_quick_additions_shares_a_stream(client, server):
    watch = synced_watch(client, BOARD)
    for uri in numbered(100):
        watch.add(uri)
    wait_until(lambda: watch.honored() == items(BOARD, *numbered(100)))
    # One new stream, unless this thread was held up in the middle of the run.
    assert len(server.seen(LISTEN)) <= 4


def test_additions_one_by_one_do_not_pile_up_streams(client, server):
    watch = synced_watch(client, BOARD)
    for uri in numbered(20):
        watch.add(uri)
        assert OFFLINE not in watch.until(resynced(uri))
    wait_until(lambda: len(server.streams) <= 8 and watch.honored() == items(BOARD, *numbered(20)))
    catch_up(client)
    list(iter(watch.poll, None))
    server.touch(BOARD, *numbered(20))
    heard = set()
    wait_until(lambda: heard.add(watch.next().uri) or heard >= {BOARD, *numbered(20)})


def test_a_removed_item_gets_no_more_events_not_even_those_that_were_waiting(any_server):
    client = any_server.client()
    watch = synced_watch(client, BOARD, NOTES, tools=True)
    any_server.touch(NOTES)
    catch_up(client)
    watch.remove(NOTES, tools=True)
    assert watch.poll() is None
    any_server.touch(NOTES)
    any_server.touch_list("tools")
    assert_live_and_empty(watch, any_server)
    assert watch.honored() == items(BOARD)


def test_a_read_in_flight_for_a_removed_item_is_not_delivered(client, server):
    server.resources = {BOARD: "board", NOTES: "notes"}
    watch = synced_watch(client, BOARD, NOTES, fetch=True)
    server.hold_next(READ)
    server.touch(NOTES)
    *_, in_flight = (server.expect(READ) for _ in range(3))
    watch.remove(NOTES)
    server.serve(in_flight)
    catch_up(client)
    assert_live_and_empty(watch, server)


def test_an_item_that_is_removed_and_added_again_is_delivered_anew(any_server):
    any_server.resources[BOARD] = "board"
    watch = synced_watch(any_server.client(), BOARD, fetch=True, skip_unchanged=True)
    watch.remove(BOARD)
    watch.add(BOARD)
    (event,) = changes(watch, 1)
    assert (event, event.result.text) == (resynced(BOARD), "board")
    any_server.change(BOARD, "changed")
    assert changes(watch, 1)[0].result.text == "changed"


def test_removing_the_last_item_of_a_stream_closes_it(client, server):
    watch = synced_watch(client, BOARD)
    watch.remove(BOARD)
    server.expect(LISTEN).wait_cancelled()


def test_changes_made_while_offline_count_on_the_next_connection(client, server):
    server.stop()
    watch = client.watch(BOARD, **HASTY)
    assert watch.next() == OFFLINE
    watch.add(NOTES)
    watch.remove(BOARD)
    server.start()
    assert [event for event in watch.until_synced() if event.kind != Kind.OFFLINE] == [resynced(NOTES)]


def test_an_addition_that_is_refused_at_first_is_not_forgotten(client, server):
    watch = synced_watch(client, BOARD)
    server.once(LISTEN, lambda request: request.refuse(-32603, "Not now"))
    watch.add(NOTES)
    watch.until(resynced(NOTES))
    wait_until(lambda: watch.honored() == items(BOARD, NOTES))


def test_an_addition_that_is_refused_for_good_is_polled_and_leaves_the_others_online(client, server):
    server.resources[NOTES] = "notes"
    watch = synced_watch(client, BOARD)
    server.on(LISTEN, lambda request: request.refuse(-32602, "Cannot subscribe to that"))
    watch.add(NOTES)
    assert watch.next() == resynced(NOTES)
    assert (watch.honored(), watch.polled()) == (items(BOARD), items(NOTES))


def test_a_plain_subscription_cannot_be_changed(client):
    sub = client.listen(BOARD)
    for change in (sub.add, sub.remove):
        with fails(Status.INVALID, "watch"):
            change(NOTES)


def test_an_addition_during_an_outage_that_is_refused_does_not_keep_the_others_offline(http_server):
    def refuse_the_notes(request):
        wanted = request.params["notifications"]["resourceSubscriptions"]
        request.refuse(-32602, "Cannot subscribe to that") if NOTES in wanted else http_server.serve(request)

    http_server.resources[NOTES] = "notes"
    watch = synced_watch(http_server.client(), BOARD)
    http_server.stop()
    watch.until(OFFLINE)
    watch.add(NOTES)
    http_server.on(LISTEN, refuse_the_notes)
    http_server.start()
    watch.until_synced()
    assert (watch.honored(), watch.polled()) == (items(BOARD), items(NOTES))


def test_removing_a_part_whose_event_is_waiting_does_not_hide_the_change_from_its_parent(client, server):
    part = f"{BOARD}/design"
    watch = synced_watch(client, BOARD, part)
    server.touch(part)
    catch_up(client)
    watch.remove(part)
    assert watch.next() == updated(BOARD)


def test_an_item_added_again_while_offline_is_delivered_though_unchanged(http_server):
    watch = synced_watch(http_server.client(), BOARD, fetch=True, skip_unchanged=True)
    http_server.stop()
    watch.until(OFFLINE)
    watch.add(BOARD)
    http_server.start()
    watch.until(resynced(BOARD))
