"""The ways to take events: a loop, an async loop, a handler and the pump."""

import asyncio
import gc
import threading
import tracemalloc

import pytest

from mcp_listen import Callbacks, Client, Event, EventKind, McpError, Status, _callbacks
from support import servers
from support.servers import BOARD, board_text
from support.waiting import PATIENCE_MS, PATIENCE_S, wait_until


def touch(client, count):
    client.call_tool("touch", {"uri": BOARD, "count": count, "distinct": True})
    return [Event(EventKind.RESOURCE_UPDATED, f"{BOARD}/{index}") for index in range(count)]


async def collect(subscription):
    return [event async for event in subscription]


@pytest.fixture(params=["for", "async for"])
def drain(request):
    return list if request.param == "for" else lambda subscription: asyncio.run(collect(subscription))


def test_a_loop_stops_at_a_graceful_end_after_every_event(board, drain):
    subscription = board.listen(BOARD)
    events = touch(board, 200)
    board.start.call_tool("end_subscriptions")
    assert drain(subscription) == events


def test_a_loop_raises_a_drop(board, drain):
    subscription = board.listen(BOARD)
    board.start.call_tool("exit")
    with pytest.raises(McpError) as caught:
        drain(subscription)
    assert caught.value.status == Status.LOST


def test_closing_the_client_stops_every_async_loop(board):
    async def main():
        subscription = await board.start.listen(BOARD)
        loops = asyncio.gather(collect(subscription), collect(subscription))
        await board.start.list_tools()
        board.close()
        return await asyncio.wait_for(loops, PATIENCE_S)

    assert asyncio.run(main()) == [[], []]


def test_a_cancelled_async_loop_loses_no_event(board):
    async def main():
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(collect(subscription), 0.01)

    subscription = board.listen(BOARD)
    asyncio.run(main())
    assert touch(board, 1) == [subscription.next(PATIENCE_MS)]
    assert subscription.next(150) is None


def test_events_go_on_after_a_handler_has_raised(board, reported):
    seen = []
    board.listen(BOARD).on_event(lambda event: seen.append(event) or 1 / 0)
    gc.collect()
    events = touch(board, 3)
    wait_until(lambda: len(reported) == 3)
    assert seen == events


def test_a_drop_is_reported_if_nobody_asked_for_the_ending(board, reported):
    board.listen(BOARD).on_event(print)
    board.start.call_tool("exit")
    assert wait_until(lambda: reported)[0].status == Status.LOST


def test_the_pump_runs_handlers_on_the_polling_thread_and_requests_still_block(pumped):
    threads = []
    pumped.start.list_tools().add_done_callback(lambda _: threads.append(threading.current_thread()))
    assert pumped.read_resource(BOARD).text == board_text()
    assert threads == []
    assert pumped.poll(PATIENCE_MS)
    assert threads == [threading.main_thread()]
    assert not pumped.poll(150) and not pumped.poll_budget(1000)


def test_an_interrupt_inside_a_pumped_handler_comes_out_of_the_poll(pumped):
    def interrupt(_event):
        raise KeyboardInterrupt

    pumped.watch(BOARD).on_event(interrupt)
    with pytest.raises(KeyboardInterrupt):
        pumped.poll(PATIENCE_MS)


def test_a_poll_does_not_copy_a_large_asset(mirror_url):
    size, results = 20 << 20, []
    client = Client.http(mirror_url, callbacks=Callbacks.PUMP)
    client.call_tool("put", {"uri": "asset://large", "size": size})
    client.watch("asset://large", fetch=True).on_event(lambda event: event.result and results.append(event.result))
    tracemalloc.start()
    try:
        wait_until(lambda: client.poll(100) and results)
        assert len(results[0].items[0].view) == size
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < size / 20


def test_a_collection_reports_what_comes_and_goes(mirror):
    mirror.call_tool("put", {"uri": "set://a", "size": 3})
    watch = mirror.watch(prefixes=["set://"], fetch=True)
    [first] = iter(lambda: watch.next(PATIENCE_MS), Event(EventKind.SYNCED))
    assert (first.uri, first.result.data, watch.counts().items) == ("set://a", b"xxx", 1)
    mirror.call_tool("drop", {"uri": "set://a"})
    assert Event(EventKind.RESOURCE_REMOVED, "set://a") in iter(lambda: watch.next(PATIENCE_MS), None)


def test_no_handler_is_kept_after_its_client_is_closed():
    before = set(_callbacks._registered)
    with Client.stdio(servers.command("rust"), on_log=print) as client:
        client.watch(BOARD).on_event(print)
        client.watch(BOARD).on_wake(print)
        client.start.call_tool("sleep", {"ms": PATIENCE_MS}, on_progress=print)
        with pytest.raises(McpError):
            client.start.call_tool("sleep", "[not an object]")
    assert set(_callbacks._registered) <= before
