"""A server on the Python SDK that tells a client what it sent and how it was started, for the bindings' tests."""

import argparse
import http.client
import itertools
import os
import sys
from urllib.parse import urlsplit

import mcp_types as types
from guarded import start_guarded
from loopback import serve
from mcp.server.caching import CacheHint
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.resources import BinaryResource
from starlette.responses import Response


class Mirror(MCPServer):
    async def list_resources(self):
        """MCPServer lists no sizes."""
        return [each.model_copy(update={"size": sizes.get(each.uri)}) for each in await super().list_resources()]


sizes = {}
server = Mirror("mirror", log_level="WARNING", cache_hints={"resources/read": CacheHint(ttl_ms=3_600_000)})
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


@server.tool(annotations=types.ToolAnnotations(read_only_hint=True, open_world_hint=False))
def double(number: int) -> int:
    return 2 * number


@server.tool()
def link():
    dated = types.Annotations(last_modified="2025-01-12T15:00:58Z")
    return types.ResourceLink(type="resource_link", uri="mirror://reads/a", name="a", size=12, annotations=dated)


@server.completion()
async def complete(reference, argument, context):
    settled = context.arguments if context and context.arguments else {}
    values = [reference.type, argument.name, argument.value, *settled.values()]
    return types.Completion(values=values, total=10, has_more=True)


@server.tool()
async def put(uri: str, size: int, context: Context):
    """Lists a blob of that many bytes, each an x."""
    sizes[uri] = size
    server.add_resource(BinaryResource(uri=uri, name=uri, data=b"x" * size))
    await context.notify_resources_changed()


@server.tool()
async def drop(uri: str, context: Context):
    # MCPServer has no method that removes a resource.
    del server._resource_manager._resources[uri]
    await context.notify_resources_changed()


server.add_tool(start_guarded)


@server.tool()
def approve(url: str):
    """Stands in for a browser at a guarded server's sign-in URL, and gives the redirect without following it."""
    connection = http.client.HTTPConnection("127.0.0.1", urlsplit(url).port)
    connection.request("GET", f"{urlsplit(url).path}?{urlsplit(url).query}")
    return connection.getresponse().headers["Location"]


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
