"""The plainest server on the current Python SDK. It acknowledges every subscription, and announces nothing."""

import argparse
import time

from loopback import serve
from mcp.server.mcpserver import MCPServer

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--http", type=int, metavar="PORT")
arguments = parser.parse_args()

server = MCPServer("plain", log_level="WARNING")
notes = ["first"]


@server.resource("note://today")
def today() -> str:
    return notes[-1]


@server.resource("slow://{number}")
async def slow(number: str) -> str:
    """Blocks the event loop, as a handler that calls a synchronous library does."""
    time.sleep(0.05)
    return number


@server.tool()
def write(text: str) -> str:
    notes.append(text)
    return text


@server.tool()
def add_tool(name: str) -> str:
    server.add_tool(write, name=name)
    return name


if arguments.http is None:
    server.run("stdio")
else:
    serve(server.streamable_http_app(), arguments.http)
