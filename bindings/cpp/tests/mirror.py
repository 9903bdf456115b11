"""A server on the Python SDK that tells a client what it sent and how it was started."""

import argparse
import itertools
import os
import sys

import mcp_types as types
from loopback import serve
from mcp.server.caching import CacheHint
from mcp.server.mcpserver import Context, MCPServer
from starlette.responses import Response

server = MCPServer("mirror", log_level="WARNING", cache_hints={"resources/read": CacheHint(ttl_ms=3_600_000)})
reads = itertools.count()

REFUSALS = {
    b"Bearer expired": Response(status_code=401, headers={"WWW-Authenticate": 'Bearer error="invalid_token"'}),
    b"Bearer greedy": Response(status_code=429, headers={"Retry-After": "7"}),
}


@server.resource("mirror://reads/{name}", name="reads", title="Reads", description="Differs on every read")
def read(name: str):
    return f"{name} {next(reads)}"


@server.tool()
def header(name: str, context: Context):
    return context.headers.get(name, "absent")


@server.tool()
def metadata(context: Context):
    return str(context.request_context.meta)


@server.tool()
def variable(name: str):
    return os.environ.get(name, "absent")


@server.tool()
def directory():
    return os.getcwd()


@server.tool()
def complain():
    print("it is cold in here", file=sys.stderr, flush=True)


@server.tool()
async def count_to_two(context: Context):
    for step in (1, 2):
        await context.report_progress(step, 2, f"step {step}")


@server.tool()
def greet(context: Context) -> str | types.InputRequiredResult:
    if context.input_responses:
        return f"hello {context.input_responses['who'].content['name']}"
    form = {"type": "object", "properties": {"name": {"type": "string"}}}
    question = types.ElicitRequest(params=types.ElicitRequestFormParams(message="Who is there?", requested_schema=form))
    return types.InputRequiredResult(input_requests={"who": question})


def refusing_bad_tokens(app):
    async def gate(scope, receive, send):
        token = dict(scope.get("headers", ())).get(b"authorization")
        await REFUSALS.get(token, app)(scope, receive, send)

    return gate


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--http", type=int, metavar="PORT")
port = parser.parse_args().http
if port is None:
    server.run("stdio")
else:
    serve(refusing_bad_tokens(server.streamable_http_app()), port)
