"""The sprint board on the Python SDK's 1.x versions. It pushes the board's changes, but not those of its lists."""

import argparse
from contextlib import suppress
from typing import Any

import anyio
from board import BOARD, add_board
from loopback import serve
from mcp.server.fastmcp import FastMCP

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--http", type=int, metavar="PORT")
parser.add_argument("--stateless", action="store_true")
parser.add_argument("--sse", action="store_true", help="speak the HTTP+SSE transport of 2024")
arguments = parser.parse_args()

server = FastMCP("sprint-board", stateless_http=arguments.stateless, log_level="WARNING")
lowlevel = server._mcp_server
subscribers: set[tuple[Any, str]] = set()


@lowlevel.subscribe_resource()
async def subscribe(uri: object) -> None:
    subscribers.add((lowlevel.request_context.session, str(uri)))


@lowlevel.unsubscribe_resource()
async def unsubscribe(uri: object) -> None:
    subscribers.discard((lowlevel.request_context.session, str(uri)))


def capabilities_with_subscribe(*options: Any) -> Any:
    """These versions serve `resources/subscribe`, but have no setting that declares it."""
    capabilities = type(lowlevel).get_capabilities(lowlevel, *options)
    capabilities.resources.subscribe = True
    return capabilities


async def board_changed() -> None:
    for session, uri in list(subscribers):
        if uri == BOARD:
            with suppress(anyio.ClosedResourceError, anyio.BrokenResourceError):  # the session has ended
                await session.send_resource_updated(uri)


async def keep_quiet() -> None:
    """FastMCP does not declare `listChanged`, so a client has to poll the lists."""


lowlevel.get_capabilities = capabilities_with_subscribe
add_board(server, board_changed, keep_quiet)

if arguments.http is None:
    server.run("stdio")
elif arguments.sse:
    serve(server.sse_app(), arguments.http, "/sse")
else:
    serve(server.streamable_http_app(), arguments.http)
