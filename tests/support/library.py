"""The C API as Python objects. Options are keyword arguments, named as in the header. A failure raises McpError."""

import contextlib
import types

import pytest

from support.abi import (
    FOREVER,
    NULL,
    Arena,
    LogLevel,
    McpError,
    Status,
    c_text,
    call,
    call_for,
    ffi,
    json_of,
    lib,
    text_of,
)
from support.values import SYNCED, Event, Filter, Result
from support.waiting import PATIENCE_MS, Pending

# Clients and callbacks that the library may still use. `shut_down` lets go of them.
_in_use = []


def shut_down():
    """Closes every client, and waits until the library has left nothing running."""
    if _in_use:
        assert lib.mcp_shutdown(PATIENCE_MS) == Status.OK
        _in_use.clear()


@contextlib.contextmanager
def fails(status, *words):
    """Expects an McpError with that status and those words. Afterwards the yielded object has the error's fields."""
    seen = types.SimpleNamespace()
    with pytest.raises(McpError) as caught:
        yield seen
    assert caught.value.status == status, caught.value
    for word in words:
        assert word in caught.value.message
    vars(seen).update(vars(caught.value))


def callback(c_type, function):
    """A C function pointer that passes on everything but `user`."""
    pointer = ffi.callback(c_type, lambda _user, *args: function(*args))
    _in_use.append(pointer)
    return pointer


def _taken(pointer, copy, free):
    try:
        return copy(pointer)
    finally:
        free(pointer)


def c_filter(arena, uris, tools=False, prompts=False, resources=False):
    fields = {"tools_list_changed": tools, "prompts_list_changed": prompts, "resources_list_changed": resources}
    return arena.keep(ffi.new("mcp_filter *", {**fields, "uris": arena.texts(uris), "uri_count": len(uris)}))


def _take_lists(options):
    return {name: options.pop(name) for name in ("tools", "prompts", "resources") if name in options}


def config_servers_in(path, workspace_folder=None):
    listed = call_for(lib.mcp_config_servers_in, c_text(path), c_text(workspace_folder))
    return _taken(listed, Result, lib.mcp_result_free)


def config_servers(path):
    return _taken(call_for(lib.mcp_config_servers, c_text(path)), Result, lib.mcp_result_free).names


def expand_template(template, variables=None):
    result = call_for(lib.mcp_expand_template, c_text(template), c_text(variables))
    (item,) = _taken(result, Result, lib.mcp_result_free).items
    return item.uri


class Cancel:
    def __init__(self):
        self.handle = lib.mcp_cancel_new()

    def fire(self):
        lib.mcp_cancel_fire(self.handle)

    def free(self):
        lib.mcp_cancel_free(self.handle)


class Reply:
    def __init__(self, handle):
        self.handle = {"id": handle.id}

    def send(self, text):
        call(lib.mcp_reply_send, self.handle, c_text(text))

    def fail(self, reason=None):
        call(lib.mcp_reply_fail, self.handle, c_text(reason))

    @property
    def tag(self):
        return lib.mcp_reply_tag(self.handle)

    def on_end(self, function):
        """Calls `function` with whether the question was withdrawn."""
        call(lib.mcp_reply_on_end, self.handle, callback("mcp_reply_end_fn", function), NULL)


class Subscription:
    """A subscription or a watch."""

    def __init__(self, handle):
        self.handle = {"id": handle.id}

    def poll(self, timeout_ms=0):
        """The next event, or None if none comes in time. Raises the ending."""
        event = call_for(lib.mcp_sub_next, self.handle, timeout_ms, may_find_nothing=True)
        return event and _taken(event, Event.copy, lib.mcp_event_free)

    def next(self):
        event = self.poll(PATIENCE_MS)
        assert event, "no event came"
        return event

    def block(self):
        return self.poll(FOREVER)

    def take(self, count):
        return [self.next() for _ in range(count)]

    def until(self, last):
        """The events before the first that equals `last`, which is consumed too."""
        return list(iter(self.next, last))

    def until_synced(self):
        return self.until(SYNCED)

    def on_event(self, function):
        """Calls `function` with each Event and then with the ending's McpError, until it returns False."""

        def deliver(status, event, error):
            assert (bool(event), bool(error)) == (status == Status.OK, status != Status.OK)
            return function(Event.copy(event) if event else McpError(error)) is not False

        call(lib.mcp_sub_next_cb, self.handle, callback("mcp_event_fn", deliver), NULL)

    def on_wake(self, function):
        call(lib.mcp_sub_set_wake, self.handle, callback("mcp_wake_fn", function) if function else NULL, NULL)

    def honored(self):
        return _taken(call_for(lib.mcp_sub_honored, self.handle), Filter.copy, lib.mcp_filter_free)

    def polled(self):
        return _taken(call_for(lib.mcp_watch_polled, self.handle), Filter.copy, lib.mcp_filter_free)

    def counts(self):
        """Items, those still to come, and those that are failing."""
        counts = ffi.new("size_t[3]")
        call(lib.mcp_watch_counts, self.handle, counts, counts + 1, counts + 2)
        return tuple(counts)

    @property
    def subscription_id(self):
        return lib.mcp_sub_subscription_id(self.handle)

    def add(self, *uris, **lists):
        arena = Arena()
        call(lib.mcp_watch_add, self.handle, c_filter(arena, uris, **lists))

    def remove(self, *uris, **lists):
        arena = Arena()
        call(lib.mcp_watch_remove, self.handle, c_filter(arena, uris, **lists))

    def close(self):
        lib.mcp_sub_close(self.handle)


def _call_options(arena, options):
    if "cancel" in options:
        options["cancel"] = options["cancel"].handle
    if on_progress := options.get("on_progress"):
        options["on_progress"] = callback("mcp_progress_fn", lambda *a: on_progress(*a[:2], text_of(a[2])))
    if on_task := options.get("on_task"):
        options["on_task"] = callback("mcp_task_fn", lambda *texts: on_task(*map(text_of, texts)))
    return arena.options("mcp_call_options", options)


class _Calls:
    """The calls that have a twin."""

    def __init__(self, handle):
        self.handle = handle

    def _request(self, name, *texts, **options):
        arena = Arena()
        return self._for_result(name, *map(arena.text, texts), _call_options(arena, options))

    def read(self, uri, **options):
        return self._request("mcp_read_resource", uri, **options)

    def call_tool(self, name, arguments=None, **options):
        return self._request("mcp_call_tool", name, arguments, **options)

    def task_wait(self, task_id, **options):
        return self._request("mcp_task_wait", task_id, **options)

    def get_prompt(self, name, arguments=None, **options):
        return self._request("mcp_get_prompt", name, arguments, **options)

    def complete(self, ref, name, argument, value, arguments=None, **options):
        arena = Arena()
        texts = map(arena.text, (name, argument, value, arguments))
        return self._for_result("mcp_complete", ref, *texts, _call_options(arena, options))

    def list_tools(self, **options):
        return self._request("mcp_list_tools", **options)

    def list_prompts(self, **options):
        return self._request("mcp_list_prompts", **options)

    def list_resources(self, **options):
        return self._request("mcp_list_resources", **options)

    def list_resource_templates(self, **options):
        return self._request("mcp_list_resource_templates", **options)

    def server_info(self, **options):
        return self._request("mcp_server_info", **options)

    def request(self, method, params=None, **options):
        return self._request("mcp_request", method, params, **options)

    def listen(self, *uris, **options):
        """`tools`, `prompts` and `resources` ask for the lists."""
        arena = Arena()
        return self._for_subscription(c_filter(arena, uris, **_take_lists(options)), _call_options(arena, options))

    def sign_out(self, **options):
        arena = Arena()
        return self._for_status("mcp_sign_out", _call_options(arena, options))


def _on_url(function):
    return callback("mcp_sign_in_fn", lambda url, user_code: function(text_of(url), text_of(user_code)))


class _Twins(_Calls):
    """Each call returns a future."""

    def _start(self, function, c_type, copy, args):
        pending = Pending()

        def outcome(status, value, error):
            if status != Status.OK:
                raise McpError(error)
            assert error == NULL
            return copy(value)

        call(function, self.handle, *args, callback(c_type, lambda *given: pending.settle(outcome, *given)), NULL)
        return pending

    def _for_result(self, name, *args):
        return self._start(getattr(lib, f"{name}_cb"), "mcp_result_fn", Result, args)

    def _for_subscription(self, *args):
        return self._start(lib.mcp_listen_cb, "mcp_listen_fn", Subscription, args)

    def _for_status(self, name, *args):
        pending = Pending()

        def outcome(status, error):
            assert (status == Status.OK) == (error == NULL)
            if error:
                raise McpError(error)

        on_done = callback("mcp_done_fn", lambda *given: pending.settle(outcome, *given))
        call(getattr(lib, f"{name}_cb"), self.handle, *args, on_done, NULL)
        return pending

    def sign_in(self, on_url, **options):
        arena = Arena()
        return self._for_status("mcp_sign_in", _on_url(on_url), _call_options(arena, options))


_CLIENT_CALLBACKS = {
    "on_log": ("mcp_log_fn", lambda level, line: (LogLevel(level), text_of(line))),
    "on_token": ("mcp_token_fn", lambda challenge, reply: (text_of(challenge), Reply(reply))),
    "on_input": ("mcp_input_fn", lambda method, params, reply: (text_of(method), json_of(params), Reply(reply))),
    "on_close": ("mcp_close_fn", lambda: ()),
}


def _client_callback(name, function):
    c_type, convert = _CLIENT_CALLBACKS[name]
    return callback(c_type, lambda *args: function(*convert(*args)))


def _oauth_options(arena, options):
    if params := options.pop("params", None):
        options |= {"params": arena.pairs("mcp_oauth_param", params), "param_count": len(params)}
    if key := options.pop("store_key", None):
        options |= {"store_key": arena.keep(ffi.new("uint8_t[]", list(key))), "store_key_size": len(key)}
    return arena.options("mcp_oauth_options", options)


def _client_options(arena, options):
    if "oauth" in options:
        options["oauth"] = _oauth_options(arena, dict(options["oauth"]))
    for name, count, c_type in (
        ("headers", "header_count", "mcp_header"),
        ("env", "env_count", "mcp_env_var"),
        ("config_inputs", "config_input_count", "mcp_env_var"),
    ):
        if mapping := options.pop(name, None):
            options |= {name: arena.pairs(c_type, mapping), count: len(mapping)}
    options |= {name: _client_callback(name, options[name]) for name in options.keys() & _CLIENT_CALLBACKS}
    return arena.options("mcp_client_options", options)


class Client(_Calls):
    """`client.read(uri)` blocks; `client.start.read(uri)` goes through the twin and returns a future."""

    def __init__(self, open_function, *args, **options):
        arena = Arena()
        super().__init__({"id": call_for(open_function, *args, _client_options(arena, options)).id})
        self.start = _Twins(self.handle)
        _in_use.append(self)

    @classmethod
    def http(cls, url, **options):
        return cls(lib.mcp_client_open_http, c_text(url), **options)

    @classmethod
    def stdio(cls, argv, **options):
        arena = Arena()
        return cls(lib.mcp_client_open_stdio, arena.texts([*argv, None]), **options)

    @classmethod
    def config(cls, path, server=None, **options):
        return cls(lib.mcp_client_open_config, c_text(path), c_text(server), **options)

    def _for_result(self, name, *args):
        return _taken(call_for(getattr(lib, name), self.handle, *args), Result, lib.mcp_result_free)

    def _for_subscription(self, *args):
        return Subscription(call_for(lib.mcp_listen, self.handle, *args))

    def watch(self, *uris, **options):
        arena = Arena()
        wanted = c_filter(arena, uris, **_take_lists(options))
        if prefixes := options.pop("prefixes", None):
            options |= {"prefixes": arena.texts(prefixes), "prefix_count": len(prefixes)}
        return Subscription(call_for(lib.mcp_watch, self.handle, wanted, arena.options("mcp_watch_options", options)))

    def _for_status(self, name, *args):
        call(getattr(lib, name), self.handle, *args)

    def sign_in(self, on_url, **options):
        """`on_url` gets the URL and the user code."""
        arena = Arena()
        self._for_status("mcp_sign_in", _on_url(on_url), NULL, _call_options(arena, options))

    def sign_in_redirect(self, url):
        self._for_status("mcp_sign_in_redirect", c_text(url))

    def set_token(self, token):
        self._for_status("mcp_client_set_token", c_text(token))

    def retry_now(self):
        lib.mcp_client_retry_now(self.handle)

    def poll(self, timeout_ms=0, max_callbacks=0):
        """Whether any callback ran."""
        return call(lib.mcp_client_poll, self.handle, timeout_ms, max_callbacks, may_find_nothing=True)

    def fileno(self):
        return lib.mcp_client_fd(self.handle)

    def close(self):
        lib.mcp_client_close(self.handle)
