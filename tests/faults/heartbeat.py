"""The connection stays up, as it does to a proxy, but the server behind it has gone quiet."""

import time

from support.abi import Status
from support.library import fails
from support.steps import BOARD, NOTES, assert_live_and_empty, listening

DEADLINE_S = 45


def test_silence_loses_a_stream_that_has_shown_a_heartbeat_and_no_other(http_server):
    client = http_server.client()
    always_quiet, _ = listening(client, http_server, NOTES)
    beating, stream = listening(client, http_server, BOARD)
    for _ in range(5):
        # The pause is what makes comments a heartbeat.
        time.sleep(1)
        last_beat = time.monotonic()
        stream.write(b": keep-alive\n\n")

    with fails(Status.LOST, "heartbeat stopped"):
        beating.poll(2 * DEADLINE_S * 1000)
    assert time.monotonic() - last_beat >= DEADLINE_S
    assert_live_and_empty(always_quiet, http_server, NOTES)
