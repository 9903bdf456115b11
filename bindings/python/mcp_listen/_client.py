"""Clients, and the few functions that need none."""

from __future__ import annotations

import ctypes
import selectors
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from . import _callbacks as callbacks
from ._arguments import Json, Text, integer, json_text, make_filter, make_options, text, texts
from ._calls import Options, slices, takes_signals, wait, wait_interruptibly
from ._errors import McpError, call, call_for
from ._native import FOREVER, Status, lib, mcp_client_options, mcp_watch_options
from ._options import ClientOptions, OAuthOptions, WatchOptions, check_names
from ._requests import Export, Requests, Twins
from ._subscription import Subscription, Watch
from ._values import Result

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

T = TypeVar("T")


class Client(Requests[Result, Subscription, None]):
    """One server. Open it with `http`, `stdio` or `config`, which connect to nothing: the first call does.

    Any thread may use it. It stays open until it is closed or Python exits, whether or not you keep a reference.
    """

    start: Twins
    """The same calls without waiting: `await client.start.call_tool(...)`."""

    _subscription_type = Subscription
    _watch_type = Watch

    def __init__(self, open_function: Any, arguments: tuple[Any, ...], options: Options) -> None:
        check_names(options, ClientOptions)
        check_names(options.get("oauth") or {}, OAuthOptions)
        handlers = {name: value for name, value in options.items() if name in callbacks.BY_OPTION and value}
        if handlers:
            # on_close is the last call, in which the handlers are released.
            pointers = {name: callbacks.BY_OPTION[name] for name in (*handlers, "on_close")}
            with callbacks.registered_unless_failed(handlers) as key:
                native = make_options(mcp_client_options, {**options, **pointers, "user": key})
                self._handle = call_for(open_function, *arguments, native)
        else:
            self._handle = call_for(open_function, *arguments, make_options(mcp_client_options, options))
        self._wake_keys: set[int] = set()
        self.start = Twins(self._handle, self._subscription)

    @classmethod
    def http(cls, url: str, **options: Unpack[ClientOptions]) -> Self:
        return cls(lib.mcp_client_open_http, (text(url),), options)

    @classmethod
    def stdio(cls, argv: Sequence[Text], **options: Unpack[ClientOptions]) -> Self:
        """A server that is a command. No shell reads `argv`."""
        words = texts(argv, "argv")
        return cls(lib.mcp_client_open_stdio, ((ctypes.c_char_p * (len(words) + 1))(*words),), options)

    @classmethod
    def config(cls, path: Text, server: str | None = None, **options: Unpack[ClientOptions]) -> Self:
        """A server in the config file of Claude, Cursor, VS Code or the like. An only one needs no name."""
        return cls(lib.mcp_client_open_config, (text(path), text(server)), options)

    def watch(
        self,
        *uris: str,
        tools: bool = False,
        prompts: bool = False,
        resources: bool = False,
        **options: Unpack[WatchOptions],
    ) -> Watch:
        """Follows these resources and lists through drops and restarts, on servers of any age. It never waits."""
        check_names(options, WatchOptions)
        wanted, native = make_filter(uris, tools, prompts, resources), make_options(mcp_watch_options, options)
        return self._watch_type(call_for(lib.mcp_watch, self._handle, wanted, native), self._wake_keys)

    def retry_now(self) -> None:
        """Says that the network is back: each watch that is backing off tries at once."""
        lib.mcp_client_retry_now(self._handle)

    def set_token(self, token: str | None) -> None:
        """Later requests carry this bearer token. None forgets it."""
        call(lib.mcp_client_set_token, self._handle, text(token))

    def sign_in_redirect(self, url: str) -> None:
        """Gives a waiting sign-in the URL at which the browser ended up, if that could not reach this machine."""
        call(lib.mcp_sign_in_redirect, self._handle, text(url))

    def poll(self, timeout_ms: int = 0, max_callbacks: int = 0) -> bool:
        """With `callbacks=Callbacks.PUMP`: runs the handlers that are due, or waits for one. True if any ran."""
        integer(ctypes.c_int32, timeout_ms, "timeout_ms")
        if not takes_signals() or (timeout_ms <= 0 and timeout_ms != FOREVER):
            return self._pump(lib.mcp_client_poll, timeout_ms, max_callbacks)
        if self._pump(lib.mcp_client_poll, 0, max_callbacks):
            return True
        # Waiting here keeps a signal from being raised at the start of a handler, which would then miss its event.
        with selectors.DefaultSelector() as selector:
            selector.register(self, selectors.EVENT_READ)
            for slice_ms in slices(timeout_ms):
                selector.select(slice_ms / 1000)
                if self._pump(lib.mcp_client_poll, 0, max_callbacks):
                    return True
        return False

    def poll_budget(self, budget_us: int, max_callbacks: int = 0) -> bool:
        """Like `poll`, for a timer or a frame: it never waits, and starts no handler once the time is spent."""
        return self._pump(lib.mcp_client_poll_budget, integer(ctypes.c_int32, budget_us, "budget_us"), max_callbacks)

    def _pump(self, function: Any, time: int, max_callbacks: int) -> bool:
        ran = call(function, self._handle, time, integer(ctypes.c_size_t, max_callbacks, "max_callbacks"))
        callbacks.raise_interrupt()
        return ran

    def fileno(self) -> int:
        """With the pump: a descriptor that is readable while a handler is due. Take it out of your loop to close."""
        return int(lib.mcp_client_fd(self._handle))

    def close(self) -> None:
        """Closes the subscriptions and cancels the calls. A command is stopped in the background."""
        lib.mcp_client_close(self._handle)
        for key in self._wake_keys.copy():
            callbacks.release(key)
        callbacks.raise_interrupt()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _subscription(self, handle: Any) -> Subscription:
        return self._subscription_type(handle, self._wake_keys)

    def _wait(self, blocking_call: Callable[[Any, int], T], options: Options) -> T:
        return (wait_interruptibly if takes_signals() else wait)(blocking_call, options)

    def _for_result(self, export: Export, arguments: tuple[Any, ...], options: Options) -> Result:
        return self._wait(
            lambda native, _: Result(call_for(export.blocking, self._handle, *arguments, native)), options
        )

    def _listen(self, wanted: Any, options: Options) -> Subscription:
        handle = self._wait(lambda native, _: call_for(lib.mcp_listen, self._handle, wanted, native), options)
        return self._subscription(handle)

    def _sign_in(self, options: Options) -> None:
        self._wait(lambda native, key: call(lib.mcp_sign_in, self._handle, callbacks.on_url, key, native), options)

    def _sign_out(self, options: Options) -> None:
        self._wait(lambda native, _: call(lib.mcp_sign_out, self._handle, native), options)


def config_servers(path: Text, workspace_folder: Text | None = None) -> Result:
    """One item for each of a config file's enabled servers."""
    return Result(call_for(lib.mcp_config_servers_in, text(path), text(workspace_folder)))


def expand_template(template: str, variables: Json | None = None) -> str:
    """The URI that a resource template gives, by RFC 6570."""
    return Result(call_for(lib.mcp_expand_template, text(template), json_text(variables))).items[0].uri or ""


def shutdown(timeout_ms: int = FOREVER) -> None:
    """Closes every client, and waits until no thread or server of the library's is left. Exiting does this too."""
    if status := lib.mcp_shutdown(integer(ctypes.c_int32, timeout_ms, "timeout_ms")):
        cause = (
            "time ran out" if status == Status.TIMEOUT else "a bad timeout, or a call from a handler or after a fork"
        )
        raise McpError(Status(status), f"the library was not shut down: {cause}")
