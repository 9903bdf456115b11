"""An item that cannot be read, or that the server will not push, costs the others nothing."""

import pytest

from support.abi import Status
from support.steps import BOARD, HASTY, LISTEN, OLDER, READ, numbered, synced_watch
from support.values import OFFLINE, items, updated
from support.waiting import wait_until

URIS = numbered(100)
FIFTH = URIS[4]


def on_reads_of(server, uris, handler):
    server.resources = dict.fromkeys(URIS, "text")
    server.on(READ, lambda read: handler(read) if read.params["uri"] in uris else server.serve(read))


def refuse_filters(server, is_refused, refuse):
    def answer(request):
        refuse(request) if is_refused(request.params["notifications"]["resourceSubscriptions"]) else server.serve(
            request
        )

    server.on(LISTEN, answer)


def last_errors(events):
    return {event.uri: event.error and event.error.status for event in events if event.uri}


@pytest.mark.parametrize("pushes", [True, False])
@pytest.mark.parametrize(
    ("revision", "fail", "status"),
    [
        (None, lambda read: read.respond(502), Status.UNREACHABLE),
        (OLDER, lambda read: read.refuse(-32002, "Resource not found", status=404), Status.NOT_FOUND),
        (None, lambda read: read.answer({"contents": [{"uri": FIFTH, "text": "x" * 200_000}]}), Status.LIMIT),
        (None, lambda read: read.drop(), Status.LOST),
    ],
    ids=["502", "404 on an older server", "too large", "dropped"],
)
def test_one_resource_that_fails_gets_its_error_and_the_others_their_contents(
    http_server, pushes, revision, fail, status
):
    http_server.revision = revision or http_server.revision
    if not pushes:
        http_server.honor, http_server.stateless = (lambda _: {}), True
    on_reads_of(http_server, {FIFTH}, fail)
    events = http_server.client(max_message_bytes=100_000).watch(*URIS, fetch=True, **HASTY).until_synced()
    assert OFFLINE not in events
    assert last_errors(events) == dict.fromkeys(URIS) | {FIFTH: status}


def test_a_resource_that_kills_the_command_gets_its_error_and_the_others_their_contents(stdio_server):
    on_reads_of(stdio_server, {FIFTH}, lambda read: read.drop())
    watch = stdio_server.client().watch(*URIS, fetch=True, **HASTY | {"min_backoff_ms": 40})
    errors = {}
    wait_until(
        lambda: errors.update(last_errors([watch.next()])) or errors == dict.fromkeys(URIS) | {FIFTH: Status.LOST}
    )


def test_dozens_of_hung_reads_get_errors_and_hold_up_no_change(http_server):
    hung = URIS[:24]
    on_reads_of(http_server, set(hung), lambda _read: None)
    watch = http_server.client().watch(*URIS, fetch=True)
    wait_until(lambda: len(http_server.seen(READ)) >= 8)
    http_server.change(URIS[50], "changed")
    events = watch.until_synced()
    assert last_errors(events) == dict.fromkeys(URIS) | dict.fromkeys(hung, Status.TIMEOUT)
    assert next(event for event in events if event.uri == URIS[50]).result.text == "changed"
    assert watch.counts() == (100, 0, 24)

    http_server.serve(http_server.seen(READ)[0])
    assert watch.next().result.text == "text"


@pytest.mark.parametrize(
    "refuse",
    [lambda request: request.refuse(-32602, "Cannot subscribe to that"), lambda request: request.respond(500)],
    ids=["-32602", "500"],
)
def test_of_a_first_filter_only_the_uri_that_is_refused_is_polled(http_server, refuse):
    refuse_filters(http_server, lambda uris: FIFTH in uris, refuse)
    watch = http_server.client().watch(*URIS)
    assert OFFLINE not in watch.until_synced()
    assert (watch.honored(), watch.polled()) == (items(*set(URIS) - {FIFTH}), items(FIFTH))


def test_two_filters_that_fit_are_split_again_after_a_drop(client, server):
    first, second = numbered(80, "a://"), numbered(80, "b://")
    refuse_filters(server, lambda uris: len(uris) > 100, lambda request: request.refuse(-32602, "Too many"))
    watch = synced_watch(client, *first, no_polling=True)
    watch.add(*second)
    watch.take(80)
    server.restart()
    assert len(last_errors(watch.until_synced())) == 160
    assert watch.honored() == items(*first, *second)


def test_a_server_whose_get_stream_fails_is_polled_and_the_get_is_tried_again(scripted):
    server = scripted("http", revision=OLDER)
    server.resources[BOARD] = "first"
    server.on("GET", lambda request: request.respond(503))
    watch = server.client().watch(BOARD, **HASTY)
    assert OFFLINE not in watch.until_synced()
    server.change(BOARD, "second")
    assert (watch.next(), watch.polled()) == (updated(BOARD), items(BOARD))
    server.behave("GET")
    wait_until(lambda: watch.honored() == items(BOARD))


def test_without_polling_a_listen_that_fails_is_offline(http_server):
    http_server.on(LISTEN, lambda request: request.respond(503))
    assert http_server.client().watch(BOARD, no_polling=True).next() == OFFLINE
