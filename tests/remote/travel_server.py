"""A server on the official Python SDK that uses what the board does not: input, progress, headers, completions."""

import sys
from typing import Annotated

from loopback import serve
from mcp.server.mcpserver import Context, Elicit, MCPServer, Resolve
from mcp_types import Annotations, Completion, ToolAnnotations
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


class Fare(BaseModel):
    city: str
    euros: int


@server.tool(annotations=ToolAnnotations(read_only_hint=True, open_world_hint=False))
def fare(city: str) -> Fare:
    return Fare(city=city, euros=120)


@server.resource("guide://index", annotations=Annotations(last_modified="2026-01-12T15:00:58Z"))
def index() -> str:
    return "Japan, Portugal"


@server.resource("guide://{country}/{city}")
def guide(country: str, city: str) -> str:
    return f"{city} is in {country}"


@server.completion()
async def cities(ref, argument, context) -> Completion:
    country = context.arguments["country"] if context else ref.type
    return Completion(values=[f"{argument.value}{number} in {country}" for number in range(150)])


if sys.argv[1:2] == ["--http"]:
    serve(server.streamable_http_app(), int(sys.argv[2]))
else:
    server.run("stdio")
