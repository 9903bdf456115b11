"""The calls that wait for a server. Each is written once, for `client` and for `client.start`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from . import _callbacks as callbacks
from ._arguments import Json, json_text, make_filter, text
from ._calls import Options, Pending, start
from ._errors import call
from ._native import Ref, lib, mcp_client
from ._options import CallOptions, check_names
from ._subscription import Subscription
from ._values import Result, retain_result

if TYPE_CHECKING:
    from typing_extensions import Unpack

# What a call gives: a result, a subscription or nothing, or else a Pending of each.
R = TypeVar("R")
S = TypeVar("S")
N = TypeVar("N")


class Export(NamedTuple):
    blocking: Any
    twin: Any


class Requests(ABC, Generic[R, S, N]):
    @abstractmethod
    def _for_result(self, export: Export, arguments: tuple[Any, ...], options: Options) -> R: ...

    @abstractmethod
    def _listen(self, wanted: Any, options: Options) -> S: ...

    @abstractmethod
    def _sign_in(self, options: Options) -> N: ...

    @abstractmethod
    def _sign_out(self, options: Options) -> N: ...

    def _request(self, blocking: Any, twin: Any, options: Options, *arguments: Any) -> R:
        check_names(options, CallOptions)
        return self._for_result(Export(blocking, twin), arguments, options)

    def read_resource(self, uri: str, **options: Unpack[CallOptions]) -> R:
        """One item for each of the resource's contents, with a blob already decoded."""
        return self._request(lib.mcp_read_resource, lib.mcp_read_resource_cb, options, text(uri))

    def call_tool(self, name: str, arguments: Json | None = None, **options: Unpack[CallOptions]) -> R:
        """One item for each content block. A tool that ran and failed raises nothing, and sets `is_error`."""
        return self._request(lib.mcp_call_tool, lib.mcp_call_tool_cb, options, text(name), json_text(arguments))

    def task_wait(self, task_id: str, **options: Unpack[CallOptions]) -> R:
        """Follows a task whose id `on_task` has given, to the result that `call_tool` would have given."""
        return self._request(lib.mcp_task_wait, lib.mcp_task_wait_cb, options, text(task_id))

    def get_prompt(self, name: str, arguments: Json | None = None, **options: Unpack[CallOptions]) -> R:
        """One item for each message."""
        return self._request(lib.mcp_get_prompt, lib.mcp_get_prompt_cb, options, text(name), json_text(arguments))

    def complete(
        self,
        kind: Ref,
        name: str,
        argument: str,
        value: str | None = None,
        arguments: Json | None = None,
        **options: Unpack[CallOptions],
    ) -> R:
        """Values for a prompt's argument or a template's variable, of which `value` has been typed so far."""
        texts = text(name), text(argument), text(value), json_text(arguments)
        return self._request(lib.mcp_complete, lib.mcp_complete_cb, options, kind, *texts)

    def list_tools(self, **options: Unpack[CallOptions]) -> R:
        return self._request(lib.mcp_list_tools, lib.mcp_list_tools_cb, options)

    def list_prompts(self, **options: Unpack[CallOptions]) -> R:
        return self._request(lib.mcp_list_prompts, lib.mcp_list_prompts_cb, options)

    def list_resources(self, **options: Unpack[CallOptions]) -> R:
        return self._request(lib.mcp_list_resources, lib.mcp_list_resources_cb, options)

    def list_resource_templates(self, **options: Unpack[CallOptions]) -> R:
        return self._request(lib.mcp_list_resource_templates, lib.mcp_list_resource_templates_cb, options)

    def server_info(self, **options: Unpack[CallOptions]) -> R:
        """The answer is in the result's `server`."""
        return self._request(lib.mcp_server_info, lib.mcp_server_info_cb, options)

    def request(self, method: str, params: Json | None = None, **options: Unpack[CallOptions]) -> R:
        """Any other request. The answer is in the result's `json`."""
        return self._request(lib.mcp_request, lib.mcp_request_cb, options, text(method), json_text(params))

    def listen(
        self,
        *uris: str,
        tools: bool = False,
        prompts: bool = False,
        resources: bool = False,
        **options: Unpack[CallOptions],
    ) -> S:
        """Subscribes. Once the server has acknowledged, no change is missed in silence: take a snapshot afterwards."""
        check_names(options, CallOptions)
        return self._listen(make_filter(uris, tools, prompts, resources), options)

    def sign_in(self, on_url: Callable[[str, str | None], object], **options: Unpack[CallOptions]) -> N:
        """Signs in with OAuth. `on_url` gets the URL to open and, in the device grant, the code to show."""
        check_names(options, CallOptions)
        return self._sign_in({**options, "on_url": on_url})

    def sign_out(self, **options: Unpack[CallOptions]) -> N:
        """Deletes the stored grant, and revokes it."""
        check_names(options, CallOptions)
        return self._sign_out(options)


class Twins(Requests[Pending[Result], Pending[Subscription], Pending[None]]):
    """The client's calls, each of which returns at once. The outcome arrives where the client's `callbacks` says."""

    def __init__(self, handle: mcp_client, make_subscription: Callable[[Any], Subscription]) -> None:
        self._handle, self._make_subscription = handle, make_subscription

    def _start(
        self, twin: Any, arguments: tuple[Any, ...], options: Options, callback: Any, convert: Callable[[Any], Any]
    ) -> Pending[Any]:
        return start(lambda native, key: call(twin, self._handle, *arguments, native, callback, key), options, convert)

    def _for_result(self, export: Export, arguments: tuple[Any, ...], options: Options) -> Pending[Result]:
        return self._start(export.twin, arguments, options, callbacks.on_result, retain_result)

    def _listen(self, wanted: Any, options: Options) -> Pending[Subscription]:
        def convert(handle: Any) -> Subscription:
            return self._make_subscription(handle.contents)

        return self._start(lib.mcp_listen_cb, (wanted,), options, callbacks.on_listen, convert)

    def _sign_in(self, options: Options) -> Pending[None]:
        return self._start(lib.mcp_sign_in_cb, (callbacks.on_url,), options, callbacks.on_done, lambda _: None)

    def _sign_out(self, options: Options) -> Pending[None]:
        return self._start(lib.mcp_sign_out_cb, (), options, callbacks.on_done, lambda _: None)
