"""The task tools of tests/tasks on FastMCP, which never pushes, and a tool that logs."""

import asyncio
import sys
from datetime import timedelta

from fastmcp import Context, FastMCP
from fastmcp.dependencies import Progress
from fastmcp.utilities.tasks import TaskConfig
from fastmcp_tasks import TasksExtension
from loopback import serve
from mcp_types import ElicitRequest, ElicitRequestFormParams, InputRequiredResult

server = FastMCP("tasks")
server.add_extension(TasksExtension())
# The tools that are `optional` run inline unless the call declares the extension.
REQUIRED, OPTIONAL = (TaskConfig(mode, timedelta(milliseconds=50)) for mode in ("required", "optional"))
oven_is_open = asyncio.Event()


@server.tool(task=REQUIRED)
async def greet(context: Context) -> str | InputRequiredResult:
    if context.input_responses:
        return f"hello {context.input_responses['who'].content['name']}"
    schema = {"type": "object", "properties": {"name": {"type": "string"}}}
    question = ElicitRequest(params=ElicitRequestFormParams(message="Who?", requested_schema=schema))
    return InputRequiredResult(input_requests={"who": question})


@server.tool(task=REQUIRED)
async def bake(progress: Progress = Progress()) -> str:  # noqa: B008 (FastMCP's way to ask for a dependency)
    await progress.set_message("in the oven")
    await oven_is_open.wait()
    return "baked"


@server.tool(task=OPTIONAL)
async def toast() -> str:
    return "toasted"


@server.tool
async def open_oven() -> str:
    oven_is_open.set()
    return "open"


@server.tool
async def chat(context: Context) -> str:
    for level in ("debug", "info", "warning", "error"):
        await context.log(f"a line of {level}", level)
    return "chatted"


if sys.argv[1:2] == ["--http"]:
    serve(server.http_app(), int(sys.argv[2]))
else:
    server.run("stdio", show_banner=False)
