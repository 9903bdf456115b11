"""A host that is short of memory gets MCP_LIMIT. It is not aborted, and nothing is written to its stderr."""

import base64
import json
import os
import subprocess
import sys

import pytest

from support.abi import NULL, ROOT, c_text, call_for, lib
from support.footprint import heap_bytes
from support.scripted import encode
from support.steps import BOARD, NOTES, READ, numbered
from support.waiting import PATIENCE_S

MB = 1_000_000


def run_capped_host(server, steps, mib, kind="AS"):
    """What a host of its own prints after `steps`, with `mib` more than it had when it had opened its `client`."""
    opening = f"Client.stdio({server.command!r})" if server.transport == "stdio" else f"Client.http({server.url!r})"
    program = f"""
import json, resource
from support.abi import FOREVER, NULL, McpError, Status, c_text, call_for, lib, text_of
from support.footprint import MIB, memory_bytes
from support.library import Client
client = {opening}
client.server_info()
cap = memory_bytes("{"VmSize" if kind == "AS" else "VmData"}") + {mib} * MIB
resource.setrlimit(resource.RLIMIT_{kind}, (cap, cap))
{steps}
"""
    environment = os.environ | {"PYTHONPATH": str(ROOT / "tests")}
    command = [sys.executable, "-B", "-c", program]
    host = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=2 * PATIENCE_S)
    assert (host.returncode, host.stderr) == (0, "")
    return json.loads(host.stdout)


def pour(request, member, unit, megabytes):
    """Answers with one long string, without holding it."""
    head, tail = request.frame(encode(request.result({"contents": [{member: "@"}]}))).split(b"@")
    piece = unit * (MB // len(unit))
    request.write(head)
    for _ in range(megabytes):
        request.write(piece)
    request.write(tail)


READ_TWICE = f"""
try:
    client.read("{BOARD}")
except McpError as error:
    print(json.dumps([error.status.name, error.message, client.read("{NOTES}").text]))
"""

# Each runs out at another step: the frame, the text, its escapes, its repair, the blob, and the blob's line breaks.
READS = {
    "no room for the frame": ("stdio", "text", b"a", 200, 150),
    "text": ("stdio", "text", b"a", 200, 286),
    "escapes": ("http", "text", rb"a line\n", 200, 400),
    "Latin-1": ("stdio", "text", b"a" * 999 + b"\xe9", 100, 230),
    "a blob": ("http", "blob", b"AAAA", 200, 400),
    "a blob in lines": ("stdio", "blob", b"A" * 76 + rb"\n", 100, 300),
}


@pytest.mark.parametrize(("transport", "member", "unit", "megabytes", "mib"), READS.values(), ids=READS)
def test_a_read_that_does_not_fit_fails_alone(scripted, transport, member, unit, megabytes, mib):
    server = scripted(transport)
    server.resources[NOTES] = "small"
    server.once(READ, lambda request: pour(request, member, unit, megabytes))
    status, message, next_text = run_capped_host(server, READ_TWICE, mib, "DATA")
    assert (status, "not enough memory" in message, next_text) == ("LIMIT", True, "small")


def test_a_body_whose_length_does_not_fit_is_refused_unread(http_server):
    http_server.resources[NOTES] = "small"
    headers = {"Content-Type": "application/json", "Content-Length": 200 * MB}
    http_server.once(READ, lambda request: request.respond(200, b"{", headers))
    assert run_capped_host(http_server, READ_TWICE, 150)[::2] == ["LIMIT", "small"]


KEEP_A_WATCHS_RESULTS = f"""
watch, outcomes = client.watch(*{numbered(8)!r}, fetch=True), {{}}
while len(outcomes) < 8:
    event = call_for(lib.mcp_sub_next, watch.handle, FOREVER)
    if event.result or event.uri and event.error:
        outcomes[text_of(event.uri)] = event.result.items[0].size if event.result else Status(event.error.status).name
watch.close()
print(json.dumps(list(outcomes.values())))
"""


def test_a_fetching_watch_of_more_than_fits_gives_each_item_or_its_error(http_server):
    http_server.on(READ, lambda request: pour(request, "text", b"a", 100))
    outcomes = run_capped_host(http_server, KEEP_A_WATCHS_RESULTS, 900)
    assert "LIMIT" in outcomes
    assert set(outcomes) <= {100 * MB, "LIMIT"}


def test_json_that_does_not_fit_is_null_and_can_be_asked_for_again(stdio_server):
    stdio_server.on(READ, lambda request: pour(request, "blob", b"AAAA", 40))
    steps = f"""
result = call_for(lib.mcp_read_resource, client.handle, c_text("{BOARD}"), NULL)
resource.setrlimit(resource.RLIMIT_DATA, (memory_bytes("VmData") + 20 * MIB, cap))
without = bool(lib.mcp_result_json(result))
resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
print(json.dumps([without, bool(lib.mcp_result_json(result))]))
"""
    assert run_capped_host(stdio_server, steps, 400, "DATA") == [False, True]


@pytest.mark.parametrize(("size", "count"), [(38_000, 200), (4 * MB, 3)])
def test_a_held_blob_takes_little_more_than_its_bytes(http_server, size, count):
    http_server.answers(READ, {"contents": [{"uri": BOARD, "blob": base64.b64encode(bytes(size)).decode()}]})
    client = http_server.client()
    held = [call_for(lib.mcp_read_resource, client.handle, c_text(BOARD), NULL) for _ in range(count)]
    with_them = heap_bytes()
    for result in held:
        lib.mcp_result_free(result)
    assert size * count <= with_them - heap_bytes() <= 1.15 * size * count
