"""What real HTTP stacks put around a message: compression and cookies."""

import gzip
import zlib

import pytest

from support.abi import Status
from support.library import Client, fails
from support.scripted import encode
from support.steps import BOARD, LISTEN, NOTES, OLDER, READ, catch_up, synced_watch
from support.values import updated

JSON = {"Content-Type": "application/json"}


def compress_reads(server, text, encoding="gzip", compress=gzip.compress):
    def respond(request):
        body = compress(encode(request.result({"contents": [{"uri": BOARD, "text": text}]})))
        request.respond(200, body, {**JSON, "Content-Encoding": encoding})

    server.on(READ, respond)


@pytest.mark.parametrize(("encoding", "compress"), [("gzip", gzip.compress), ("deflate", zlib.compress)])
def test_a_compressed_response_is_read(http_server, encoding, compress):
    compress_reads(http_server, "語" * 100_000, encoding, compress)
    assert http_server.client().read(BOARD).text == "語" * 100_000


def test_the_size_limit_counts_what_comes_out(http_server):
    compress_reads(http_server, " " * 5_000_000)
    with fails(Status.LIMIT, "max_message_bytes"):
        http_server.client(max_message_bytes=100_000).read(BOARD)


def test_an_encoding_that_was_not_asked_for_is_named(http_server):
    compress_reads(http_server, "text", "br")
    with fails(Status.PROTOCOL, "compressed with `br`"):
        http_server.client().read(BOARD)


def test_compression_is_asked_for_except_on_loopback_and_for_streams(http_server):
    # The scripted server is its own proxy, so the name is never looked up.
    for client in (http_server.client(), Client.http("http://board.test/mcp", proxy=http_server.url)):
        client.listen(BOARD)
        client.list_tools()
    asked = [request.headers["Accept-Encoding"] for request in http_server.requests]
    assert asked == ["identity", "identity", "identity", "gzip"]


def test_a_compressed_stream_holds_no_event_back(http_server):
    compressor = zlib.compressobj(wbits=31)

    def compress(request):
        write = request.write
        request.answer_headers["Content-Encoding"] = "gzip"
        request.write = lambda data: write(compressor.compress(data) + compressor.flush(zlib.Z_SYNC_FLUSH))
        http_server.serve(request)

    http_server.on(LISTEN, compress)
    sub = http_server.client().listen(BOARD, NOTES)
    stream = http_server.expect(LISTEN)
    # Far more than one buffer of the decompressor's, from a few bytes.
    stream.updated(*[BOARD] * 2000, NOTES)
    assert set(sub.until(updated(NOTES))) == {updated(BOARD)}


def set_cookie(server, method, cookie):
    def respond(request):
        request.answer_headers["Set-Cookie"] = cookie
        server.serve(request)

    server.once(method, respond)


def test_a_cookie_from_initialize_goes_with_all_that_follows(scripted):
    server = scripted("http", revision=OLDER)
    set_cookie(server, "initialize", "route=replica-2; Path=/; HttpOnly")
    synced_watch(server.client(headers={"Cookie": "team=blue; route=stale"}), BOARD, fetch=True)
    later = server.requests[server.methods.index("initialize") + 1 :]
    assert {request.headers["Cookie"] for request in later} == {"team=blue; route=replica-2"}


def test_a_cookie_belongs_to_one_client_and_can_expire(http_server):
    client = http_server.client()
    set_cookie(http_server, "server/discover", "route=replica-2")
    client.list_tools()
    http_server.client().list_tools()
    set_cookie(http_server, "prompts/list", "route=gone; Max-Age=0")
    catch_up(client)
    client.list_tools()
    assert [request.headers["Cookie"] for request in http_server.seen("tools/list")] == ["route=replica-2", None, None]


def test_a_server_cannot_make_us_keep_more_than_fifty_cookies(http_server):
    client = http_server.client()
    for number in range(80):
        set_cookie(http_server, "tools/list", f"name{number}=value")
        client.list_tools()
    assert http_server.requests[-1].headers["Cookie"].count("=") == 50


def test_a_cookie_that_the_server_quotes_in_an_error_is_hidden(http_server):
    set_cookie(http_server, "server/discover", "session=a-long-secret")
    http_server.on(READ, lambda request: request.refuse(-32603, f"Bad cookie: {request.headers['Cookie']}"))
    with fails(Status.REJECTED, "session=[hidden]"):
        http_server.client().read(BOARD)


def test_a_cookie_that_names_another_host_is_not_kept(http_server):
    set_cookie(http_server, "server/discover", "route=replica-2; Domain=board.test")
    http_server.client().list_tools()
    assert http_server.expect("tools/list").headers["Cookie"] is None


def test_a_cookie_does_not_follow_a_redirect_to_another_port_of_its_host(http_server, scripted):
    elsewhere = scripted("http")
    set_cookie(http_server, "server/discover", "route=replica-2")
    http_server.on("tools/list", lambda request: request.respond(307, headers={"Location": elsewhere.url}))
    with fails(Status.PROTOCOL, "another origin"):
        http_server.client().list_tools()
    assert http_server.expect("tools/list").headers["Cookie"] == "route=replica-2"
    assert elsewhere.connection_count == 0
