"""Follow a Model Context Protocol server as it changes.

    with mcp_listen.Client.stdio(argv) as client:
        print(client.read_resource(uri).text)

Options and fields have the names that they have in mcp_listen.h, which is their reference.
"""

from ._callbacks import Reply
from ._calls import Cancel, Pending
from ._client import Client, config_servers, expand_template, shutdown
from ._errors import McpError
from ._native import FOREVER, Callbacks, EventKind, LogLevel, OAuthGrant, Ref, Status
from ._native import lib as _lib
from ._options import CallOptions, ClientOptions, Lists, OAuthOptions, WatchOptions
from ._subscription import Counts, Subscription, Watch
from ._values import Event, Filter, Item, Result, Server

__version__: str = _lib.mcp_version().decode()
__all__ = [
    "FOREVER",
    "CallOptions",
    "Callbacks",
    "Cancel",
    "Client",
    "ClientOptions",
    "Counts",
    "Event",
    "EventKind",
    "Filter",
    "Item",
    "Lists",
    "LogLevel",
    "McpError",
    "OAuthGrant",
    "OAuthOptions",
    "Pending",
    "Ref",
    "Reply",
    "Result",
    "Server",
    "Status",
    "Subscription",
    "Watch",
    "WatchOptions",
    "config_servers",
    "expand_template",
    "shutdown",
]
