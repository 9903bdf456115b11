"""The keyword arguments of clients, calls and watches. mcp_listen.h tells what each does; None leaves the default."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypedDict

from ._arguments import Json, Text
from ._native import Callbacks, LogLevel, OAuthGrant

if TYPE_CHECKING:
    from ._callbacks import Reply
    from ._calls import Cancel


class OAuthOptions(TypedDict, total=False):
    store_dir: Text | None
    store_key: bytes | None
    no_store: bool
    client_id: str | None
    client_secret: str | None
    private_key_pem: str | None
    private_key_id: str | None
    client_metadata_url: str | None
    issuer: str | None
    metadata_issuer: str | None
    redirect_uri: str | None
    scopes: str | None
    resource: str | None
    params: Mapping[str, str] | None
    grant: OAuthGrant
    assume_pkce: bool
    allow_private_addresses: bool


class ClientOptions(TypedDict, total=False):
    callbacks: Callbacks
    name: str | None
    version: str | None
    revision: str | None
    capabilities: Json | None
    max_pending_events: int
    max_message_bytes: int
    max_cache_bytes: int
    no_cache: bool
    log_level: LogLevel

    headers: Mapping[str, str] | None
    proxy: str | None
    ca_file: Text | None
    cert_file: Text | None
    key_file: Text | None
    oauth: OAuthOptions | None

    env: Mapping[str, Text] | None
    inherit_env: bool
    cwd: Text | None

    workspace_folder: Text | None
    config_inputs: Mapping[str, str] | None

    on_log: Callable[[LogLevel, str], object] | None
    on_token: Callable[[str | None, Reply], object] | None
    """Gets the server's challenge, if there was one."""
    on_input: Callable[[str, Any, Reply], object] | None
    """Gets the method and its params."""
    on_close: Callable[[], object] | None


class CallOptions(TypedDict, total=False):
    timeout_ms: int
    bypass_cache: bool
    cancel: Cancel | None
    tag: int
    on_progress: Callable[[float, float, str | None], object] | None
    """Gets the progress, the total and a message."""
    on_task: Callable[[str, str, str | None], object] | None
    """Gets the task's id, its status and a message."""


class Lists(TypedDict, total=False):
    """Which of the server's lists to follow."""

    tools: bool
    prompts: bool
    resources: bool


class WatchOptions(TypedDict, total=False):
    prefixes: Sequence[str] | None
    fetch: bool
    skip_unchanged: bool
    max_fetch_bytes: int
    no_polling: bool
    poll_interval_ms: int
    min_backoff_ms: int
    max_backoff_ms: int


def check_names(options: Mapping[str, Any], known: type) -> None:
    """Refuses a misspelt option, and the fields of the C structs that are the binding's own to set."""
    for name in options:
        if name not in known.__annotations__:
            raise TypeError(f"{name!r} is not one of the {known.__name__}: {', '.join(known.__annotations__)}")
