"""A server on the official Python SDK whose tools ask for input, report progress and want arguments in headers."""

import sys
from typing import Annotated

from loopback import serve
from mcp.server.mcpserver import Context, Elicit, MCPServer, Resolve
from pydantic import BaseModel, Field

server = MCPServer("travel", version="3.1.4", instructions="Book early.", log_level="WARNING")


class Choice(BaseModel):
    value: str


def ask_city() -> Elicit[Choice]:
    return Elicit("Which city?", Choice)


def ask_hotel(city: Annotated[Choice, Resolve(ask_city)]) -> Elicit[Choice]:
    return Elicit(f"Which hotel in {city.value}?", Choice)


@server.tool()
def book(city: Annotated[Choice, Resolve(ask_city)], hotel: Annotated[Choice, Resolve(ask_hotel)]) -> str:
    return f"booked {hotel.value} in {city.value}"


@server.tool()
async def pack(bags: int, context: Context) -> str:
    for bag in range(1, bags + 1):
        await context.report_progress(bag, bags, f"bag {bag}")
    return "packed"


def in_header(name):
    return Field(json_schema_extra={"x-mcp-header": name})


@server.tool()
def route(
    region: Annotated[str, in_header("Region")],
    stops: Annotated[int, in_header("Stops")] = 0,
    scenic: Annotated[bool, in_header("Scenic")] = False,
) -> str:
    """The SDK refuses a call whose headers do not match its arguments."""
    return f"{region}|{stops}|{scenic}"


if sys.argv[1:2] == ["--http"]:
    serve(server.streamable_http_app(), int(sys.argv[2]))
else:
    server.run("stdio")
