"""A caller's mistake is a status and a message that names it. Nothing crashes, and nothing is sent."""

import pytest

from support.abi import NULL, Status, c_text, call, call_for, ffi, lib, text_of
from support.library import Client, fails
from support.steps import BOARD

NOT_UTF8 = b"caf\xe9"
MADE_UP = {"id": 0x7EAD_BEEF_0000_0001}
HANDLE_TYPES = [ffi.typeof(name) for name in ("mcp_client", "mcp_sub", "mcp_reply")]
FUNCTIONS = {name: getattr(lib, name) for name in dir(lib) if name.startswith("mcp_")}
FALLIBLE = {name: f for name, f in FUNCTIONS.items() if ffi.typeof(f).args[-1:] == (ffi.typeof("mcp_error **"),)}
ON_A_HANDLE = [name for name, function in FALLIBLE.items() if ffi.typeof(function).args[0] in HANDLE_TYPES]
BOARD_TEXT = c_text(BOARD)
ONLY_THE_BOARD = ffi.new("char *[]", [BOARD_TEXT])
BOARD_AND_NULL = ffi.new("char *[]", [BOARD_TEXT, NULL])


@pytest.fixture
def server(http_server):
    return http_server


def zero(c_type):
    return ffi.new(ffi.getctype(c_type, "*"))[0]


def c_filter(uris):
    return ffi.new("mcp_filter *", {"uris": uris, "uri_count": len(uris)})


def options(c_type, **fields):
    return ffi.new(f"{c_type} *", {"size": ffi.sizeof(c_type), **fields})


def call_ship(client, **fields):
    result = call_for(lib.mcp_call_tool, client.handle, c_text("ship"), NULL, options("mcp_call_options", **fields))
    lib.mcp_result_free(result)


def open_http(server, **fields):
    call_for(lib.mcp_client_open_http, c_text(server.url), options("mcp_client_options", **fields))


def plausible(c_type):
    """An argument that is not itself a mistake."""
    if c_type is ffi.typeof("char *"):
        return c_text("{}")
    if c_type is ffi.typeof("mcp_filter *"):
        return c_filter(ONLY_THE_BOARD)
    if c_type.kind == "function":
        return ffi.callback(c_type, lambda *_: pytest.fail("a call that failed calls nothing back"))
    is_out = c_type.kind == "pointer" and (c_type.item.kind == "pointer" or c_type.item in HANDLE_TYPES)
    return ffi.new(c_type) if is_out else zero(c_type)


def call_on(handle, name):
    call(FALLIBLE[name], handle, *map(plausible, ffi.typeof(FALLIBLE[name]).args[1:-1]))


@pytest.mark.parametrize("name", FALLIBLE)
def test_all_zeros_and_nulls_are_invalid_with_or_without_err(name):
    *args, no_err = map(zero, ffi.typeof(FALLIBLE[name]).args)
    assert FALLIBLE[name](*args, no_err) == Status.INVALID
    with fails(Status.INVALID):
        call(FALLIBLE[name], *args)


@pytest.mark.parametrize("name", ON_A_HANDLE)
def test_a_made_up_handle_is_invalid(name):
    with fails(Status.INVALID, "handle"):
        call_on(MADE_UP, name)


@pytest.mark.parametrize("name", [name for name in ON_A_HANDLE if not name.startswith("mcp_reply")])
def test_a_closed_handle_is_cancelled(client, name):
    closed = client if ffi.typeof(FALLIBLE[name]).args[0] is ffi.typeof("mcp_client") else client.watch()
    closed.close()
    with fails(Status.CANCELLED, "closed"):
        call_on(closed.handle, name)


def test_a_handle_of_another_kind_is_invalid(client):
    with fails(Status.INVALID, "handle"):
        call_on(client.handle, "mcp_sub_next")
    with fails(Status.INVALID, "handle"):
        call_on(client.watch().handle, "mcp_list_tools")


def test_handles_are_never_reused(server):
    handles = set()
    for _ in range(50):
        client = server.client()
        handles.add(client.handle["id"])
        client.close()
    assert len(handles) == 50


@pytest.mark.parametrize("handle", [{"id": 0}, MADE_UP], ids=["zero", "made up"])
def test_functions_without_a_status_ignore_what_is_no_handle(client, handle):
    for function in (lib.mcp_client_close, lib.mcp_sub_close, lib.mcp_cancel_fire, lib.mcp_cancel_free):
        function(handle)
    lib.mcp_client_retry_now(handle)
    assert (lib.mcp_sub_subscription_id(handle), lib.mcp_client_fd(handle)) == (0, -1)
    assert client.call_tool("ship").text == "ship"


def test_freeing_and_retaining_take_null():
    for free in (lib.mcp_error_free, lib.mcp_event_free, lib.mcp_result_free, lib.mcp_filter_free):
        free(NULL)
    for function in (lib.mcp_error_retain, lib.mcp_event_retain, lib.mcp_result_retain, lib.mcp_result_json):
        assert function(NULL) == NULL


MISTAKEN_CALLS = {
    "no URI": (lambda client: client.read(None), "uri"),
    "no tool name": (lambda client: client.call_tool(None), "name"),
    "no method": (lambda client: client.request(None), "method"),
    "no URI in the filter": (
        lambda client: call_for(lib.mcp_listen, client.handle, c_filter(BOARD_AND_NULL), NULL),
        "uris",
    ),
    "no URI to watch": (lambda client: call_for(lib.mcp_watch, client.handle, c_filter(BOARD_AND_NULL), NULL), "uris"),
    "no out": (lambda client: call(lib.mcp_list_tools, client.handle, NULL, NULL), "out"),
    "no callback": (lambda client: call(lib.mcp_list_tools_cb, client.handle, NULL, NULL, NULL), "callback"),
    "no filter": (lambda client: call_for(lib.mcp_listen, client.handle, NULL, NULL), "filter"),
    "a count but no URIs": (
        lambda client: call_for(lib.mcp_listen, client.handle, ffi.new("mcp_filter *", {"uri_count": 2}), NULL),
        "uris",
    ),
    "a URI that is not UTF-8": (lambda client: client.read(NOT_UTF8), "UTF-8"),
    "a filter that is not UTF-8": (lambda client: client.listen(NOT_UTF8), "UTF-8"),
    "arguments that are not UTF-8": (lambda client: client.call_tool("t", b'{"a": "%b"}' % NOT_UTF8), "UTF-8"),
    "arguments that are not JSON": (lambda client: client.call_tool("t", "{task: ship}"), "JSON"),
    "arguments with a tail": (lambda client: client.get_prompt("p", '{}, "name": "other"'), "JSON"),
    "arguments that are no object": (lambda client: client.call_tool("t", "[1]"), "object"),
    "params that are not JSON": (lambda client: client.start.request("m", "{"), "JSON"),
    "a negative timeout": (lambda client: client.read(BOARD, timeout_ms=-2), "timeout"),
    "a negative wait": (lambda client: client.watch().poll(-2), "timeout"),
    "a negative interval": (lambda client: client.watch(BOARD, poll_interval_ms=-5), "poll_interval_ms"),
    "call options of size 0": (lambda client: call_ship(client, size=0), "size"),
    "watch options of size 0": (
        lambda client: call_for(
            lib.mcp_watch, client.handle, c_filter(ONLY_THE_BOARD), options("mcp_watch_options", size=0)
        ),
        "size",
    ),
}


@pytest.mark.parametrize(("mistake", "cause"), MISTAKEN_CALLS.values(), ids=MISTAKEN_CALLS)
def test_a_mistaken_call_names_its_cause(client, server, mistake, cause):
    with fails(Status.INVALID, cause) as error:
        mistake(client)
    assert not error.retryable
    assert server.requests == []


MISTAKEN_OPENS = {
    "no URL": (lambda _: Client.http(None), "url"),
    "no scheme": (lambda server: Client.http(f"127.0.0.1:{server.port}/mcp"), "http://"),
    "a host taken for a scheme": (lambda server: Client.http(f"localhost:{server.port}/mcp"), "http://"),
    "another scheme": (lambda server: Client.http(server.url.replace("http", "ws")), "http://"),
    "a URL that is not UTF-8": (lambda server: Client.http(server.url.encode() + NOT_UTF8), "UTF-8"),
    "no command": (lambda _: Client.stdio([]), "argv"),
    "a line break in a header": (lambda server: server.client(headers={"X-Team": "a\r\nX-Admin: 1"}), "X-Team"),
    "a bracket in a header's name": (lambda server: server.client(headers={"X(Team": "a"}), "X(Team"),
    "a header with no value": (lambda server: server.client(headers={"X-Team": None}), "header"),
    "a count but no headers": (lambda server: open_http(server, header_count=1), "headers"),
    "an = in a variable's name": (lambda server: Client.stdio(server.command, env={"TEAM=blue": ""}), "TEAM"),
    "callbacks out of range": (lambda server: server.client(callbacks=3), "callbacks"),
    "a log level out of range": (lambda server: server.client(log_level=-1), "log_level"),
    "an unknown revision": (lambda server: server.client(revision="2019-01-01"), "2019-01-01"),
    "options of size 0": (lambda server: open_http(server, size=0), "size"),
}


@pytest.mark.parametrize(("mistake", "cause"), MISTAKEN_OPENS.values(), ids=MISTAKEN_OPENS)
def test_a_mistaken_open_names_its_cause(server, mistake, cause):
    with fails(Status.INVALID, cause):
        mistake(server)


def test_a_token_that_was_freed_cancels_and_a_made_up_one_is_invalid(client):
    cancel = lib.mcp_cancel_new()
    lib.mcp_cancel_free(cancel)
    with fails(Status.CANCELLED):
        call_ship(client, cancel=cancel)
    with fails(Status.INVALID, "handle"):
        call_ship(client, cancel=MADE_UP)


def test_options_of_an_older_size_are_read_only_that_far(client, server):
    call_ship(client, size=ffi.offsetof("mcp_call_options", "cancel"), cancel=MADE_UP)
    assert len(server.seen("tools/call")) == 1


def test_options_of_a_newer_size_work_while_their_tail_is_zero(client):
    pair = ffi.new("mcp_call_options[2]", [{"size": 2 * ffi.sizeof("mcp_call_options")}])
    lib.mcp_result_free(call_for(lib.mcp_call_tool, client.handle, c_text("ship"), NULL, pair))
    pair[1].timeout_ms = 1
    with fails(Status.INVALID, "options"):
        call_for(lib.mcp_call_tool, client.handle, c_text("ship"), NULL, pair)


def test_every_status_has_its_name_and_any_other_number_some_text():
    assert [text_of(lib.mcp_status_name(status)) for status in Status] == [f"MCP_{status.name}" for status in Status]
    assert text_of(lib.mcp_status_name(-1)) and text_of(lib.mcp_status_name(len(Status)))
