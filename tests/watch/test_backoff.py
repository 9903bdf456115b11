"""The pauses between a watch's attempts. Only lower bounds are asserted, since load makes any pause longer."""

import itertools
import re

import pytest

from support.steps import AN_HOUR_MS, BOARD, HASTY, LISTEN, catch_up
from support.values import OFFLINE, resynced
from support.waiting import wait_until

PATIENT = {"min_backoff_ms": AN_HOUR_MS, "max_backoff_ms": AN_HOUR_MS}


def pauses_ms(server, count):
    attempts = [server.expect(LISTEN).arrived for _ in range(count + 1)]
    return [1000 * (later - earlier) for earlier, later in itertools.pairwise(attempts)]


@pytest.mark.parametrize(
    "fail",
    [
        lambda stream: stream.refuse(-32603, "Not now"),
        lambda stream: (stream.acknowledge(), stream.end()),
        lambda stream: (stream.acknowledge(), stream.drop()),
    ],
    ids=["refused", "acknowledged and closed", "acknowledged and dropped"],
)
def test_the_pause_keeps_growing(client, server, fail):
    server.on(LISTEN, fail)
    client.watch(BOARD, min_backoff_ms=20)
    # Jitter may halve a pause.
    for attempt, pause in enumerate(pauses_ms(server, 6)):
        assert pause >= 10 * 2**attempt


def test_the_first_pause_is_about_a_quarter_of_a_second(http_server):
    http_server.on(LISTEN, lambda request: request.respond(503))
    http_server.client().watch(BOARD)
    assert pauses_ms(http_server, 1)[0] >= 125


def test_the_pause_stops_growing_at_its_maximum(http_server):
    http_server.on(LISTEN, lambda request: request.respond(503))
    http_server.client().watch(BOARD, min_backoff_ms=5, max_backoff_ms=10)
    # Were it to go on doubling, forty attempts would take years.
    assert min(pauses_ms(http_server, 40)[5:]) >= 5


def test_watches_that_fail_together_do_not_come_back_together(http_server):
    http_server.stop()
    lines = []
    client = http_server.client(on_log=lambda _level, line: lines.append(line))
    for _ in range(10):
        client.watch(BOARD, **PATIENT)
    wait_until(lambda: len(lines) == 10)
    pauses = {int(re.search(r"again in (\d+) ms", line)[1]) for line in lines}
    assert len(pauses) > 5
    assert all(AN_HOUR_MS / 2 <= pause <= AN_HOUR_MS for pause in pauses)


def test_retry_after_is_respected(http_server):
    http_server.once(LISTEN, lambda request: request.respond(429, headers={"Retry-After": "1"}))
    http_server.client().watch(BOARD, **HASTY)
    assert pauses_ms(http_server, 1)[0] >= 1000


def test_retry_now_ends_the_pause_of_every_watch(any_server):
    any_server.stop()
    client = any_server.client()
    watches = [client.watch(BOARD, **PATIENT) for _ in range(3)]
    assert [watch.next() for watch in watches] == [OFFLINE] * 3
    any_server.start()
    client.retry_now()
    for watch in watches:
        assert watch.until_synced() == [resynced(BOARD)]


def test_retry_now_leaves_a_connected_watch_alone(client, server):
    watch = client.watch(BOARD, **PATIENT)
    watch.until_synced()
    client.retry_now()
    catch_up(client)
    assert (watch.poll(), len(server.seen(LISTEN))) == (None, 1)


def test_a_dead_command_is_not_started_again_before_the_pause_is_over(stdio_server):
    watch = stdio_server.client().watch(BOARD, **PATIENT)
    watch.until_synced()
    stdio_server.restart()
    assert watch.next() == OFFLINE
    assert (watch.poll(500), len(stdio_server.processes)) == (None, 1)
