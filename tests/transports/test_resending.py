"""A tool never runs twice, however its call fails. A read is sent again if its response breaks off."""

import itertools
import random

import pytest

from support.abi import McpError, Status
from support.library import fails
from support.scripted import CURRENT, encode, notification
from support.steps import BOARD, OLDER, READ, catch_up

CALL = "tools/call"
SERVERS = {
    "current": ("http", {"revision": CURRENT}),
    "older": ("http", {"revision": OLDER}),
    "stateless": ("http", {"revision": OLDER, "stateless": True}),
    "sse": ("sse", {"revision": "2024-11-05"}),
    "current command": ("stdio", {"revision": CURRENT}),
    "older command": ("stdio", {"revision": OLDER}),
}
STATUSES = [200, 202, 302, 400, 401, 403, 404, 405, 408, 409, 410, 413, 429, 500, 502, 503, 504]
CODES = [None, 0, -32700, -32600, -32601, -32602, -32603, -32000, -32001, -32002, -32020, -32021, -32022]
IDS = ["ours", "null", "absent", "another"]
ENDINGS = ["whole", "in a stream", "cut before", "cut in the middle", "cut after progress"]


def is_proof_that_it_did_not_run(kind, status, code, id_, ending):
    """The answers that a server gives only to a request that it has not acted on."""
    if ending.startswith("cut") and (ending != "cut in the middle" or kind not in ("current", "older", "stateless")):
        return False
    has_status = kind in ("current", "older", "stateless") and ending != "in a stream"
    is_read = code is not None and ending != "cut in the middle"
    return (
        (is_read and code in (-32020, -32022))
        or (has_status and status == 401)
        or (has_status and kind == "older" and status in (400, 404) and not (is_read and id_ == "ours"))
    )


def fail(request, status, code, id_, ending):
    message = request.error(code, "The tool failed", {"supported": [CURRENT]} if code == -32022 else None)
    message |= {"null": {"id": None}, "another": {"id": "server-error"}}.get(id_, {})
    if id_ == "absent":
        del message["id"]
    body = b"The tool failed" if code is None else encode(message)
    is_http = hasattr(request, "respond")
    if ending == "whole" and is_http:
        request.respond(status, body, {"Content-Type": "application/json"})
    elif ending == "cut in the middle" and is_http:
        request.respond(status, body[:9], {"Content-Length": len(body)})
        request.drop()
    elif ending.startswith("cut"):
        if ending != "cut before":
            request.send(notification("progress", progressToken=request.id, progress=1))
        request.drop()
    else:
        request.send(body)
        if is_http:
            request.finish()
        elif code is None or id_ != "ours":
            # On a shared stream such a message names no request, so only a cut ends the call.
            request.drop()


@pytest.mark.parametrize("kind", SERVERS)
def test_a_tool_that_has_run_is_never_run_again(scripted, kind):
    transport, options = SERVERS[kind]
    server = scripted(transport, **options)
    # With a GET stream, a call that is only accepted would wait for its response there.
    server.on("GET", lambda request: request.respond(405))
    client = server.client(on_token=lambda _challenge, reply: reply.send("a-token"))
    mixes = itertools.product(STATUSES if transport == "http" else [200], CODES, IDS, ENDINGS)
    mixes = [mix for mix in mixes if not is_proof_that_it_did_not_run(kind, *mix)]
    # Each cut costs a command a new process.
    sample = random.Random(1).sample(mixes, {"http": 600, "sse": 150, "stdio": 40}[transport])
    for number, mix in enumerate(sample):
        server.on(CALL, lambda request, mix=mix: fail(request, *mix))
        with pytest.raises(McpError):
            client.call_tool("count")
        assert len(server.seen(CALL)) == number + 1, mix


@pytest.mark.parametrize(("status", "code"), [(400, -32603), (404, -32002)])
@pytest.mark.parametrize("stateless", [False, True])
def test_an_error_under_our_id_is_no_expired_session(scripted, status, code, stateless):
    server = scripted("http", revision=OLDER, stateless=stateless)
    server.on(CALL, lambda request: request.refuse(code, "The tool failed", status=status))
    client = server.client()
    with fails(Status.REJECTED, "The tool failed"):
        client.call_tool("count")
    catch_up(client)
    assert (len(server.seen(CALL)), len(server.seen("initialize"))) == (1, 1)


@pytest.mark.parametrize("kind", ["current", "older", "sse"])
@pytest.mark.parametrize("ending", ["cut before", "cut in the middle", "cut after progress"])
def test_a_read_whose_response_breaks_off_is_sent_again_under_a_new_id(scripted, kind, ending):
    transport, options = SERVERS[kind]
    server = scripted(transport, **options)
    server.resources[BOARD] = "whole"
    server.once(READ, lambda request: fail(request, 200, -32603, "ours", ending))
    assert server.client().read(BOARD).text == "whole"
    first, second = server.seen(READ)
    assert first.id != second.id


def test_a_read_is_sent_again_only_once(http_server):
    http_server.on(READ, lambda request: request.drop())
    with fails(Status.LOST):
        http_server.client().read(BOARD)
    assert len(http_server.seen(READ)) == 2


def test_a_read_that_kills_a_command_is_not_sent_to_the_next(stdio_server):
    stdio_server.on(READ, lambda request: request.drop())
    with fails(Status.LOST):
        stdio_server.client().read(BOARD)
    assert len(stdio_server.seen(READ)) == 1


@pytest.mark.parametrize("members", [{}, {"inputRequests": {}}, {"inputRequests": []}])
def test_a_result_that_asks_for_input_but_names_none_does_not_run_the_tool_again(client, server, members):
    server.answers("tools/call", {"resultType": "input_required", **members})
    with fails(Status.PROTOCOL, "neither inputRequests nor requestState"):
        client.call_tool("count")
    assert len(server.seen("tools/call")) == 1
