"""A watch's last word is current, on real servers of every age that are killed, restarted and upgraded."""

import pytest

from support.abi import Status
from support.board import complete, enable_reports, until_board, until_listed
from support.deployments import against, over_both
from support.servers import BOARD, CURRENT, OLDER
from support.values import OFFLINE, SYNCED, TOOLS_CHANGED, items, resynced, updated
from support.waiting import wait_until

QUICK = {"fetch": True, "poll_interval_ms": 50, "min_backoff_ms": 20, "max_backoff_ms": 200}
PUSHED = {**QUICK, "no_polling": True}
DOCUMENT = "demo://resource/static/document/architecture.md"


def synced_watch(client, *uris, **options):
    watch = client.watch(*uris, **options)
    watch.until_synced()
    return watch


def follows_through_a_crash(real, client, options):
    watch = synced_watch(client, BOARD, **options)
    complete(client, "design")
    until_board(watch, "design")

    real.crash()
    until_board(watch)

    complete(client, "build")
    until_board(watch, "build")


@against(*over_both(*CURRENT, *OLDER), "python-1.30 sse")
def test_pushed_changes_resume_after_the_server_is_killed(real):
    follows_through_a_crash(real, real.client(), PUSHED)


@against("python-1.30 stateless", "typescript-1.32 stateless")
def test_polled_changes_resume_after_the_server_is_killed(real):
    follows_through_a_crash(real, real.client(), QUICK)


@against("python-1.9 stateless")
def test_a_pinned_revision_spares_a_server_that_one_modern_request_breaks(real):
    follows_through_a_crash(real, real.client(revision="2025-03-26"), QUICK)


@against("python http", "typescript-1.32 http", "typescript-1.32 stateless")
def test_an_outage_is_offline_and_then_a_resync(real):
    watch = synced_watch(real.client(), BOARD, **QUICK)

    real.kill()
    offline = watch.next()
    assert offline == OFFLINE
    assert offline.error.retryable

    real.start()
    assert [event for event in watch.until_synced() if event != OFFLINE] == [resynced(BOARD)]


@against("rust http")
def test_a_watch_made_while_the_server_is_down_catches_up(real):
    real.kill()
    watch = real.client().watch(BOARD, **QUICK)
    assert watch.next().error.status == Status.UNREACHABLE

    real.start()

    assert until_board(watch).resync
    assert watch.next() == SYNCED


@against(*over_both(*CURRENT))
def test_a_watch_outlives_a_graceful_end(real):
    client = real.client()
    watch = synced_watch(client, BOARD, **PUSHED)

    client.call_tool("end_subscriptions", {})
    assert until_board(watch).resync

    complete(client, "ship")
    until_board(watch, "ship")


@pytest.mark.parametrize(
    ("description", "pushed", "polled"),
    [
        ("typescript http", items(BOARD, tools=True), items()),
        ("typescript-1.32 http", items(BOARD, tools=True), items()),
        ("typescript-1.32 stdio", items(BOARD, tools=True), items()),
        ("python-1.30 http", items(BOARD), items(tools=True)),
        ("python-1.30 stdio", items(BOARD), items(tools=True)),
        ("python-1.30 stateless", items(), items(BOARD, tools=True)),
        ("typescript-1.32 stateless", items(), items(BOARD, tools=True)),
    ],
)
def test_what_a_server_cannot_push_is_polled(deploy, description, pushed, polled):
    client = deploy(description).client()
    watch = synced_watch(client, BOARD, tools=True, **QUICK)
    assert (watch.honored(), watch.polled()) == (pushed, polled)

    complete(client, "design")
    until_board(watch, "design")
    enable_reports(client)
    until_listed(watch, TOOLS_CHANGED, "sprint_report")


@against("typescript-1.32 stateless")
def test_polling_reports_only_a_real_change(real):
    client = real.client()
    watch = synced_watch(client, BOARD, tools=True, poll_interval_ms=50)
    assert watch.poll(500) is None

    complete(client, "design")

    assert watch.next() == updated(BOARD)
    assert watch.poll(500) is None


@pytest.mark.parametrize("revision", ["2025-03-26", "2025-06-18", "2025-11-25"])
@against(*over_both("typescript-1.32"), "go stdio")
def test_a_pinned_revision_is_the_one_spoken(real, revision):
    client = real.client(revision=revision)
    watch = synced_watch(client, BOARD, **PUSHED)

    complete(client, "design")

    until_board(watch, "design")
    assert client.server_info().server.revision == revision


@against(*over_both("python-1.30", "typescript-1.32", "go"))
def test_closing_one_watch_does_not_silence_another_on_the_same_uri(real):
    client = real.client()
    closing, staying = (synced_watch(client, BOARD, **PUSHED) for _ in range(2))
    complete(client, "design")
    until_board(closing, "design")

    closing.close()

    complete(client, "build")
    until_board(staying, "design", "build")
    complete(client, "ship")
    until_board(staying, "design", "build", "ship")


@against(*over_both("go", "typescript-1.32"))
def test_an_added_item_is_fetched_and_then_followed(real):
    client = real.client()
    watch = synced_watch(client, tools=True, **PUSHED)

    watch.add(BOARD)
    assert until_board(watch).resync

    complete(client, "design")
    until_board(watch, "design")


@against("python http")
def test_a_missing_resource_is_an_event_with_not_found(real):
    client = real.client()
    watch = client.watch("board://report", **QUICK)

    (missing,) = watch.until_synced()

    assert (missing.uri, missing.result, missing.error.status) == ("board://report", None, Status.NOT_FOUND)


@pytest.mark.parametrize(
    ("before", "after", "revision"),
    [
        ("python-1.30 http", "python", "2026-07-28"),
        ("python-1.30 stdio", "python", "2026-07-28"),
        ("typescript-1.32 http", "typescript", "2026-07-28"),
        ("typescript-1.32 stdio", "typescript", "2026-07-28"),
        ("typescript-1.32 stateless", "typescript", "2026-07-28"),
        ("typescript http", "typescript-1.32", "2025-11-25"),
        ("typescript stdio", "typescript-1.32", "2025-11-25"),
    ],
)
def test_a_server_that_changes_its_revision_is_followed(deploy, before, after, revision):
    real = deploy(before)
    client = real.client()
    watch = synced_watch(client, BOARD, **QUICK)
    complete(client, "design")
    until_board(watch, "design")

    real.replace_with(after)
    until_board(watch)

    complete(client, "ship")
    until_board(watch, "ship")
    wait_until(lambda: watch.honored() == items(BOARD), "the board to be pushed")
    assert client.server_info().server.revision == revision


@against(*over_both("everything"), "everything sse")
def test_server_everything_pushes_before_and_after_it_is_killed(real):
    client = real.client()
    watch = synced_watch(client, DOCUMENT, **PUSHED)
    client.call_tool("toggle-subscriber-updates", {})
    assert watch.next() == updated(DOCUMENT)

    real.crash()
    assert watch.until_synced()[-1] == resynced(DOCUMENT)

    client.call_tool("toggle-subscriber-updates", {})
    event = watch.next()
    assert event == updated(DOCUMENT)
    assert event.result.text == client.read(DOCUMENT).text
