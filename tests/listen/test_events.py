"""Events arrive typed, in order, and on the subscription that they belong to."""

import json
import time

import pytest

from support.abi import NULL, Status, call_for, lib, text_of
from support.library import fails
from support.steps import BOARD, LISTEN, NOTES, assert_live_and_empty, drain, listening, numbered
from support.values import PROMPTS_CHANGED, RESOURCES_CHANGED, TOOLS_CHANGED, items, updated
from support.waiting import PATIENCE_MS, in_background

AWKWARD_URIS = [
    "FILE:///Upper/Case",
    "file:///c%3a/a%2Fb",
    "file:///with space/",
    "file:///a/../b/./c",
    'note://"quoted"\\back\tslash',
    "file:///設計/計画😀.md",
    "no scheme at all",
]


def test_the_four_events_arrive_in_order(client, server):
    sub, stream = listening(client, server, BOARD, tools=True, prompts=True, resources=True)
    for name in ("tools", "prompts", "resources"):
        stream.list_changed(name)
    stream.updated(BOARD)
    assert sub.take(4) == [TOOLS_CHANGED, PROMPTS_CHANGED, RESOURCES_CHANGED, updated(BOARD)]


def test_an_event_is_only_a_cue(client, server):
    sub = client.listen(BOARD)
    server.change(BOARD, "[x] design")
    event = sub.next()
    assert (event.resync, event.result, event.error) == (False, None, None)
    assert client.read(event.uri).text == "[x] design"


def test_an_update_outside_the_filter_is_passed_on_as_a_possible_sub_resource(client, server):
    sub, stream = listening(client, server, BOARD)
    stream.updated(f"{BOARD}/design", NOTES)
    assert sub.take(2) == [updated(f"{BOARD}/design"), updated(NOTES)]


def test_kinds_of_event_that_were_not_asked_for_are_skipped(client, server):
    sub, stream = listening(client, server, prompts=True)
    stream.updated(BOARD)
    for name in ("tools", "resources", "prompts"):
        stream.list_changed(name)
    assert sub.next() == PROMPTS_CHANGED


def test_uris_travel_byte_for_byte(client, server):
    sub, stream = listening(client, server, *AWKWARD_URIS)
    assert stream.params["notifications"]["resourceSubscriptions"] == AWKWARD_URIS
    assert sub.honored() == items(*AWKWARD_URIS)
    stream.updated(*AWKWARD_URIS)
    assert [event.uri for event in sub.take(len(AWKWARD_URIS))] == AWKWARD_URIS


@pytest.mark.parametrize(
    "spell",
    [
        lambda message: json.dumps(message, ensure_ascii=True).replace("/", "\\/"),
        lambda message: json.dumps(message, separators=(",", ":"), sort_keys=True),
        lambda message: json.dumps(dict(reversed(message.items())), separators=(" ,\t", " : ")),
    ],
    ids=["escaped", "compact", "reversed"],
)
def test_the_spelling_of_the_json_does_not_matter(client, server, spell):
    sub, stream = listening(client, server, BOARD)
    stream.send(*(spell(stream.update(uri)).encode() for uri in AWKWARD_URIS))
    assert [event.uri for event in sub.take(len(AWKWARD_URIS))] == AWKWARD_URIS


def test_a_frame_that_only_looks_like_the_last_one_is_read_for_what_it_is(client, server):
    sub, stream = listening(client, server, BOARD)
    lookalike = stream.update(NOTES)
    lookalike["params"]["title"] = "b://other"
    stream.send(stream.update(BOARD), lookalike, stream.update("c://last"))
    assert sub.take(3) == [updated(BOARD), updated(NOTES), updated("c://last")]


def test_frames_cut_at_every_byte_give_the_same_events(client, server):
    sub, stream = listening(client, server, BOARD)
    for uri in AWKWARD_URIS[-3:]:
        frame = stream.frame(json.dumps(stream.update(uri), ensure_ascii=False).encode())
        for byte in frame.replace(b"\n", b"\r\n"):
            stream.write(bytes([byte]))
            # Lets the library read the byte on its own.
            time.sleep(0.0002)
        assert sub.next() == updated(uri)


def test_next_polls_waits_for_a_time_or_blocks(client, server):
    sub = client.listen(BOARD)
    assert sub.poll(0) is None
    started = time.monotonic()
    assert sub.poll(100) is None
    assert time.monotonic() - started >= 0.1
    blocked = in_background(sub.block)
    server.touch(BOARD)
    assert blocked.result() == updated(BOARD)


def test_with_several_waiters_each_event_goes_to_one(client, server):
    sub, stream = listening(client, server, BOARD)
    waiters = [in_background(drain, sub) for _ in range(4)]
    stream.updated(*numbered(500))
    stream.end()
    taken = [event.uri for waiter in waiters for event in waiter.result()[0]]
    assert sorted(taken) == sorted(numbered(500))


def test_many_subscriptions_on_one_client_are_told_apart(client, server):
    pairs = [listening(client, server, BOARD) for _ in range(50)]
    assert len({sub.subscription_id for sub, _ in pairs}) == 50
    for _, stream in reversed(pairs):
        stream.updated(f"{BOARD}/{stream.id}")
    for sub, _ in pairs:
        assert sub.next() == updated(f"{BOARD}/{sub.subscription_id}")
    assert len(server.processes) <= 1


def test_one_subscription_ending_leaves_the_others_open(client, server):
    first, stream = listening(client, server, BOARD)
    second = client.listen(BOARD)
    stream.end()
    with fails(Status.CLOSED):
        first.next()
    assert_live_and_empty(second, server)


def test_the_twin_of_listen_gives_the_same_subscription(client, server):
    sub = client.start.listen(BOARD).result()
    assert sub.subscription_id == server.expect(LISTEN).id
    assert_live_and_empty(sub, server)


def test_an_event_outlives_its_handles_and_a_retained_one_its_original(client, server):
    sub = client.listen(BOARD)
    server.touch(BOARD)
    event = call_for(lib.mcp_sub_next, sub.handle, PATIENCE_MS)
    retained = lib.mcp_event_retain(event)
    lib.mcp_event_free(event)
    client.close()
    assert lib.mcp_shutdown(PATIENCE_MS) == Status.OK
    assert (text_of(retained.uri), retained.result) == (BOARD, NULL)
    lib.mcp_event_free(retained)
