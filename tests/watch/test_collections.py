"""With `prefixes`, a watch follows the listed resources as they come and go."""

import pytest

from support.abi import Kind, Status, call_for, ffi, lib
from support.library import fails
from support.steps import HASTY, LISTEN, NOTES, READ, catch_up, numbered, synced_watch
from support.values import OFFLINE, RESOURCES_CHANGED, SYNCED, items, removed, resynced, updated
from support.waiting import wait_until

LIST = "resources/list"
HERO, LEVEL, SOUND = "asset://hero", "asset://level", "asset://sound"
ASSETS = {"prefixes": ["asset://"]}
fetching_or_not = pytest.mark.parametrize("fetch", [False, True])


@pytest.fixture
def server(server):
    server.resources = {HERO: "hero", LEVEL: "level", NOTES: "notes"}
    return server


def create(server, uri, text="new"):
    server.resources[uri] = text
    server.touch_list("resources")


def delete(server, uri):
    del server.resources[uri]
    server.touch(uri)
    server.touch_list("resources")


def describe(server, **members):
    """Lists each resource with the members that `members[name](uri)` gives."""

    def answer(request):
        entries = [{"uri": u, "name": u} | {n: value(u) for n, value in members.items()} for u in server.resources]
        request.answer({"resultType": "complete", "resources": entries})

    server.on(LIST, answer)


def uris_read(server, since=0):
    return [request.params["uri"] for request in server.seen(READ)[since:]]


@fetching_or_not
@pytest.mark.parametrize("pushes", [True, False])
def test_resources_are_followed_as_they_come_change_and_go(any_server, fetch, pushes):
    server = any_server
    server.resources = {HERO: "hero", NOTES: "notes"}
    if not pushes:
        server.honor, server.capabilities = (lambda _: {}), {"resources": {}}
    client = server.client()
    watch = client.watch(fetch=fetch, **ASSETS, **HASTY)
    assert watch.until_synced() == [resynced(HERO)]
    assert (watch.honored() if pushes else watch.polled()) == items(HERO)

    create(server, LEVEL)
    assert watch.next() == resynced(LEVEL)
    server.change(LEVEL, "changed")
    assert watch.next() == updated(LEVEL)
    delete(server, LEVEL)
    assert watch.until(removed(LEVEL)) in ([], [updated(LEVEL)] * (not fetch))
    wait_until(lambda: watch.counts() == (1, 0, 0))
    create(server, LEVEL)
    assert watch.next() == resynced(LEVEL)


def test_an_empty_prefix_is_all_and_the_list_has_events_only_if_it_is_named(client):
    snapshot = client.watch(resources=True, prefixes=[""]).until_synced()
    assert set(snapshot) == set(map(resynced, [RESOURCES_CHANGED, HERO, LEVEL, NOTES]))


@fetching_or_not
def test_what_came_and_went_during_a_gap_is_reported_once(client, server, fetch):
    watch = synced_watch(client, fetch=fetch, **ASSETS)
    server.stop()
    watch.until(OFFLINE)
    server.resources = {HERO: "hero", SOUND: "sound"}
    server.start()
    events = watch.until_synced()
    assert events.count(removed(LEVEL)) == 1
    assert {event.uri: event for event in events if event.uri} == {
        HERO: resynced(HERO),
        LEVEL: removed(LEVEL),
        SOUND: resynced(SOUND),
    }


def test_a_resource_that_a_read_finds_gone_is_removed_once_though_the_list_lags(client, server):
    watch = synced_watch(client, fetch=True, **ASSETS)
    server.change(LEVEL, None)
    assert watch.next() == removed(LEVEL)
    server.touch(LEVEL)
    catch_up(client)
    delete(server, LEVEL)
    wait_until(lambda: watch.counts()[0] == 1)
    assert watch.poll() is None


def test_a_removed_resource_whose_reads_then_fail_is_not_removed_again(client, server):
    watch = synced_watch(client, fetch=True, no_polling=True, **ASSETS)
    server.change(LEVEL, None)
    assert watch.next() == removed(LEVEL)
    server.on(READ, lambda request: request.refuse(-32600, "Not now"))
    server.touch(LEVEL)
    wait_until(lambda: watch.counts()[2] == 1)
    delete(server, LEVEL)
    wait_until(lambda: watch.counts() == (1, 0, 0))
    assert watch.poll() is None


@pytest.mark.parametrize("named", [(), (LEVEL,)], ids=["found gone by a read", "named, and gone from the list"])
def test_a_resource_that_returns_as_it_was_gets_an_event_though_only_the_list_is_announced(client, server, named):
    watch = synced_watch(client, *named, fetch=True, no_polling=True, **ASSETS)
    if named:
        del server.resources[LEVEL]
        server.touch_list("resources")
    else:
        server.change(LEVEL, None)
    assert watch.next() == removed(LEVEL)
    create(server, LEVEL, "level")
    assert watch.next().result.text == "level"


def test_a_named_resource_is_too_large_only_while_the_list_says_so(client, server):
    describe(server, size=lambda uri: len(server.resources[uri]))
    watch = synced_watch(client, SOUND, fetch=True, max_fetch_bytes=4, no_polling=True)
    create(server, SOUND, "far too long")
    assert watch.next().error.status == Status.LIMIT
    del server.resources[SOUND]
    server.touch_list("resources")
    assert watch.next().error.status == Status.NOT_FOUND


def test_a_resource_that_comes_and_goes_unseen_leaves_no_event(client, server):
    watch = synced_watch(client, no_polling=True, **ASSETS)
    create(server, SOUND)
    wait_until(lambda: SOUND in watch.honored().uris)
    delete(server, SOUND)
    wait_until(lambda: watch.counts() == (2, 0, 0))
    assert watch.poll() is None


def test_a_list_that_fails_removes_nothing_and_says_why(client, server):
    watch = synced_watch(client, no_polling=True, **ASSETS)

    def fail_on_the_second_page(request):
        if "cursor" in request.params:
            request.refuse(-32603, "The disk is gone")
        else:
            request.answer({"resources": [{"uri": HERO, "name": "hero"}], "nextCursor": "2"})

    server.on(LIST, fail_on_the_second_page)
    server.touch_list("resources")
    event = watch.next()
    assert (event, "The disk is gone" in event.error.message) == (RESOURCES_CHANGED, True)
    assert watch.counts() == (2, 0, 1)
    server.behave(LIST)
    wait_until(lambda: watch.counts() == (2, 0, 0))
    assert watch.poll() is None


def test_an_entry_that_slips_between_two_pages_is_not_removed(client, server):
    watch = synced_watch(client, fetch=True, **ASSETS)
    server.once(LIST, lambda request: request.answer({"resources": [{"uri": HERO, "name": "a"}], "nextCursor": "2"}))
    server.once(LIST, lambda request: request.answer({"resources": []}))
    create(server, SOUND)
    assert watch.next() == resynced(SOUND)
    assert watch.counts() == (3, 0, 0)


def test_synced_waits_for_the_list_and_for_every_listed_item_while_the_counts_show_how_far_it_is(client, server):
    server.hold_next(LIST)
    server.hold(READ)
    watch = client.watch(fetch=True, **ASSETS)
    listing = server.expect(LIST)
    assert (watch.counts(), watch.poll()) == ((0, 0, 0), None)
    server.serve(listing)
    first, second = server.expect(READ), server.expect(READ)
    assert watch.counts() == (2, 2, 0)
    server.serve(first)
    assert watch.next() == resynced(first.params["uri"])
    wait_until(lambda: watch.counts() == (2, 1, 0))
    second.refuse(-32600, "Not for you")
    assert watch.take(2) == [resynced(second.params["uri"]), SYNCED]
    assert watch.counts() == (2, 0, 1)


def test_a_resource_that_is_listed_as_too_large_is_not_read_until_it_shrinks(client, server):
    describe(server, size=lambda uri: len(server.resources[uri]))
    watch = client.watch(NOTES, fetch=True, max_fetch_bytes=4, **ASSETS)
    errors = {event.uri: event.error and event.error.status for event in watch.until_synced()}
    assert (errors, uris_read(server)) == ({HERO: None, LEVEL: Status.LIMIT, NOTES: Status.LIMIT}, [HERO])
    server.change(LEVEL, "tiny")
    wait_until(lambda: (event := watch.next()).result and event.result.text == "tiny")


def test_a_member_stays_followed_when_its_name_is_removed(client, server):
    watch = synced_watch(client, HERO, no_polling=True, **ASSETS)
    watch.remove(HERO)
    catch_up(client)
    server.touch(HERO)
    assert watch.next() == updated(HERO)


def test_40_single_additions_to_2000_items_read_none_of_the_2000(http_server):
    server = http_server
    server.resources = dict.fromkeys(numbered(2000), "text")
    watch = synced_watch(server.client(), fetch=True, no_polling=True, **ASSETS)
    added = numbered(40, "asset://new/")
    for uri in added:
        create(server, uri)
        assert watch.next() == resynced(uri)
    assert set(uris_read(server, 2000)) == set(added)
    assert len(uris_read(server, 2000)) + len(server.seen(LIST)) <= 8 * 40
    wait_until(lambda: len(server.streams) <= 10)


def test_after_a_restart_the_resources_with_a_new_date_are_read_first(http_server):
    server, dates = http_server, {}
    server.resources = dict.fromkeys(numbered(2000), "text")
    describe(server, annotations=lambda uri: {"lastModified": dates.get(uri, "2026-01-01T00:00:00Z")})
    watch = synced_watch(server.client(), fetch=True, skip_unchanged=True, no_polling=True, **ASSETS)
    changed = ["asset://700", "asset://1400", "asset://1999"]
    dates |= dict.fromkeys(changed, "2026-02-02T00:00:00Z")
    server.resources |= dict.fromkeys([*changed, "asset://5"], "changed")
    server.hold(READ)
    server.restart()
    wait_until(lambda: len(server.seen(READ)) >= 2008)
    assert set(changed) <= set(uris_read(server, 2000))
    server.behave(READ)
    for request in server.seen(READ)[2000:]:
        if request.is_open:
            server.serve(request)
    assert {event.uri for event in watch.until_synced() if event.kind == Kind.RESOURCE_UPDATED} == {
        *changed,
        "asset://5",
    }
    assert len(server.seen(LISTEN)) == 3


def test_bad_prefixes_and_counts_of_a_plain_subscription_are_refused(client):
    no_text = ffi.new("char *[1]")
    options = ffi.new("mcp_watch_options *", {"size": ffi.sizeof("mcp_watch_options"), "prefix_count": 1})
    options.prefixes = no_text
    with fails(Status.INVALID, "prefixes"):
        call_for(lib.mcp_watch, client.handle, ffi.new("mcp_filter *"), options)
    with fails(Status.LIMIT, "prefixes"):
        client.watch(prefixes=numbered(1025))
    with fails(Status.INVALID, "watch"):
        client.listen(HERO).counts()
