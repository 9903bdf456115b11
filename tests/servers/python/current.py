"""The sprint board on the current Python SDK."""

import argparse

from board import BOARD, add_board
from loopback import serve
from mcp.server import subscriptions
from mcp.server.mcpserver import MCPServer
from mcp_types import SubscriptionsListenRequestParams

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--http", type=int, metavar="PORT")
arguments = parser.parse_args()

bus = subscriptions.InMemorySubscriptionBus()
server = MCPServer("sprint-board", version="1.0.0", subscriptions=bus, log_level="WARNING")

# MCPServer keeps its own handler out of reach, and only the handler can end the streams gracefully.
listen = subscriptions.ListenHandler(bus)
server._lowlevel_server.add_request_handler("subscriptions/listen", SubscriptionsListenRequestParams, listen)


@server.tool(description="End every subscription gracefully")
async def end_subscriptions() -> str:
    listen.close()
    return "ended"


async def lists_changed() -> None:
    await bus.publish(subscriptions.ToolsListChanged())
    await bus.publish(subscriptions.PromptsListChanged())
    await bus.publish(subscriptions.ResourcesListChanged())


add_board(server, lambda: bus.publish(subscriptions.ResourceUpdated(BOARD)), lists_changed)

if arguments.http is None:
    server.run("stdio")
else:
    serve(server.streamable_http_app(), arguments.http)
