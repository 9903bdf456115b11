"""A watch on a server whose author has written nothing for subscriptions."""

import time

from support.deployments import against, over_both
from support.steps import numbered
from support.values import SYNCED, TOOLS_CHANGED, items, updated
from support.waiting import wait_until

NOTE = "note://today"


@against(*over_both("python-plain"))
def test_a_change_arrives_though_it_is_never_announced_and_the_item_is_polled_from_then_on(real):
    lines = []
    client = real.client(on_log=lambda _level, line: lines.append(line))
    watch = client.watch(NOTE, tools=True, fetch=True, poll_interval_ms=50)
    watch.until_synced()
    assert watch.honored() == items(NOTE, tools=True)

    client.call_tool("write", {"text": "second"})
    event = watch.next()
    assert (event, event.result.text) == (updated(NOTE), "second")
    wait_until(lambda: watch.polled() == items(NOTE))
    wait_until(lambda: any(NOTE in line and "did not announce" in line for line in lines))

    client.call_tool("add_tool", {"name": "erase"})
    event = watch.next()
    assert (event, "erase" in event.result.names) == (TOOLS_CHANGED, True)


@against("python-plain http")
def test_a_change_that_another_client_makes_arrives_without_fetch_too(real):
    client = real.client()
    watch = client.watch(NOTE)
    watch.until_synced()
    assert client.read(NOTE).text == "first"
    real.client().call_tool("write", {"text": "second"})
    assert client.read(watch.next().uri).text == "second"


@against("python-plain http")
def test_a_handler_that_blocks_is_given_no_longer_queue_by_a_sync(real):
    client = real.client()
    watch = client.watch(*numbered(200, "slow://"), fetch=True, no_polling=True)
    watch.take(100)
    # With the widest window, 64 reads would come before this request. Their events tell how many did.
    list(iter(watch.poll, None))
    started = time.monotonic()
    client.read(NOTE)
    waited, served_first = time.monotonic() - started, list(iter(watch.poll, None))
    assert len(served_first) <= 32, f"{len(served_first)} reads went first, in {waited:.2f} s"
    assert all(event.result for event in iter(watch.next, SYNCED))


@against("python http")
def test_100000_uris_are_split_into_filters_that_the_server_takes(real):
    uris = numbered(100_000, "asset://a/folder/with/a/long/name/for/each/of/its/files/")
    watch = real.client().watch(*uris, no_polling=True)
    assert len(watch.until_synced()) == len(uris)
    assert watch.honored() == items(*uris)
