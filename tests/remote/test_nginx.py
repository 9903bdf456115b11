"""HTTP/2 through nginx, before two replicas of a real server."""

import pytest

from support.abi import Status
from support.library import Client, fails
from support.servers import BOARD, board_text
from support.values import resynced, updated


def touch_everywhere(replicas):
    for replica in replicas:
        Client.http(replica.url).call_tool("touch", {"uri": BOARD})


def assert_all_are_live(subs, replicas):
    touch_everywhere(replicas)
    assert [sub.next() for sub in subs] == [updated(BOARD)] * len(subs)


def listen_at_once(client, count):
    return [pending.result() for pending in [client.start.listen(BOARD) for _ in range(count)]]


def listen_in_turn(client, count):
    return [client.listen(BOARD) for _ in range(count)]


@pytest.mark.parametrize("listen", [listen_in_turn, listen_at_once])
def test_many_subscriptions_share_a_connection_and_reach_both_replicas(nginx, replicas, ca, listen):
    gateway = nginx()
    subs = listen(Client.http(gateway.url, ca_file=ca.file), 40)
    assert_all_are_live(subs, replicas)
    for sub in subs:
        sub.close()
    served = gateway.served(40)
    assert {request.protocol for request in served} == {"HTTP/2.0"}
    assert len({request.connection for request in served}) == 1
    assert len({request.replica for request in served}) == 2


def test_closing_one_subscription_leaves_the_others_on_its_connection(nginx, replicas, ca):
    gateway = nginx()
    closed, *kept = listen_in_turn(Client.http(gateway.url, ca_file=ca.file), 3)
    closed.close()
    gateway.served(1)
    assert_all_are_live(kept, replicas)


@pytest.mark.parametrize("listen", [listen_in_turn, listen_at_once])
@pytest.mark.parametrize(("limit", "count"), [(1, 6), (4, 24), (128, 300)])
def test_past_the_stream_limit_neither_subscriptions_nor_requests_starve(nginx, replicas, ca, listen, limit, count):
    client = Client.http(nginx(f"http2_max_concurrent_streams {limit};").url, ca_file=ca.file)
    subs = listen(client, count)
    reads = [client.start.read(BOARD, bypass_cache=True) for _ in range(10)]
    assert {read.result().text for read in reads} == {board_text()}
    assert_all_are_live(subs, replicas)


def test_calls_that_hang_do_not_starve_a_request(nginx, ca):
    client = Client.http(nginx("http2_max_concurrent_streams 2;").url, ca_file=ca.file)
    client.list_tools()
    hanging = [client.start.call_tool("sleep", {"ms": 600_000}, timeout_ms=600_000) for _ in range(4)]
    assert client.read(BOARD).text == board_text()
    assert not any(call.done() for call in hanging)


def test_a_watch_fetches_although_its_stream_fills_the_connection(nginx, ca):
    client = Client.http(nginx("http2_max_concurrent_streams 1;").url, ca_file=ca.file)
    assert client.watch(BOARD, fetch=True).next().result.text == board_text()


def test_a_connection_that_nginx_retires_loses_no_request_and_no_stream(nginx, replicas, ca):
    client = Client.http(nginx("keepalive_requests 5;").url, ca_file=ca.file)
    sub = client.listen(BOARD)
    calls = [client.start.call_tool("sleep", {"ms": 1}) for _ in range(40)]
    assert {call.result().text for call in calls} == {"slept"}
    assert_all_are_live([sub], replicas)


def test_a_slow_answer_to_an_older_servers_get_is_not_taken_for_a_full_connection(nginx, scripted, ca):
    server = scripted("http", revision="2025-11-25")
    client = Client.http(nginx(before=[server]).url, ca_file=ca.file, revision=server.revision)
    server.hold("tools/call")
    client.start.call_tool("long")
    server.expect("tools/call")

    server.hold("GET")
    watch = client.watch(BOARD)
    server.expect("GET")
    assert watch.poll(1000) is None
    assert len(server.seen("GET")) == 1


def test_a_call_is_lost_with_its_connection(nginx, http_server, ca):
    gateway = nginx(before=[http_server])
    client = Client.http(gateway.url, ca_file=ca.file)
    client.list_tools()
    http_server.hold("tools/call")
    call = client.start.call_tool("pay")
    http_server.expect("tools/call")
    gateway.kill()
    with fails(Status.LOST):
        call.result()


def test_calls_moved_off_a_full_connection_are_each_made_once(nginx, http_server, ca):
    client = Client.http(nginx("http2_max_concurrent_streams 4;", before=[http_server]).url, ca_file=ca.file)
    client.list_tools()
    http_server.hold("tools/call")
    calls = [client.start.call_tool(f"tool-{number}") for number in range(30)]
    for request in [http_server.expect("tools/call") for _ in calls]:
        http_server.serve(request)
    assert [call.result().text for call in calls] == [f"tool-{number}" for number in range(30)]
    client.list_tools()
    assert len(http_server.seen("tools/call")) == 30


def test_large_messages_pass_beside_an_open_stream(nginx, http_server, ca):
    text = "0123456789" * 1_000_000
    http_server.on("tools/call", lambda request: request.answer({"content": [request.params["arguments"]]}))
    client = Client.http(nginx("client_max_body_size 0;", before=[http_server]).url, ca_file=ca.file)
    sub = client.listen(BOARD)
    assert client.call_tool("echo", {"type": "text", "text": text}).text == text
    http_server.touch(BOARD)
    assert sub.next() == updated(BOARD)


def test_a_watch_moves_to_the_other_replica_when_its_own_dies(nginx, replicas, ca):
    first, second = replicas
    second.kill()
    client = Client.http(nginx().url, ca_file=ca.file)
    watch = client.watch(BOARD, min_backoff_ms=10)
    watch.until_synced()

    second.start()
    first.kill()
    assert resynced(BOARD) in watch.until_synced()
    assert_all_are_live([watch], [second])


def test_when_nginx_dies_every_stream_on_the_connection_is_lost_and_the_client_recovers(nginx, replicas, ca):
    gateway = nginx()
    client = Client.http(gateway.url, ca_file=ca.file)
    subs = listen_in_turn(client, 3)
    gateway.kill()
    for sub in subs:
        with fails(Status.LOST):
            sub.next()
    gateway.start()
    assert_all_are_live(listen_in_turn(client, 3), replicas)


def test_with_every_replica_down_the_server_is_unreachable_for_now(nginx, replicas, ca):
    gateway = nginx()
    for replica in replicas:
        replica.kill()
    with fails(Status.UNREACHABLE, "502") as error:
        Client.http(gateway.url, ca_file=ca.file).listen(BOARD)
    assert error.retryable
