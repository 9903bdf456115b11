"""FastMCP as both the MCP server and its authorization server, which approves without a form."""

import argparse
import socket

import uvicorn
from fastmcp import FastMCP
from fastmcp.server.auth.providers import in_memory
from mcp.server.auth.settings import ClientRegistrationOptions, RevocationOptions

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--http", type=int, metavar="PORT", required=True)
parser.add_argument("--lifetime", type=int, metavar="SECONDS", required=True, help="of an access token")
arguments = parser.parse_args()

in_memory.DEFAULT_ACCESS_TOKEN_EXPIRY_SECONDS = arguments.lifetime
listener = socket.create_server(("127.0.0.1", arguments.http))
origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
scopes = ["mcp:read"]
provider = in_memory.InMemoryOAuthProvider(
    base_url=origin,
    required_scopes=scopes,
    revocation_options=RevocationOptions(enabled=True),
    client_registration_options=ClientRegistrationOptions(enabled=True, valid_scopes=scopes, default_scopes=scopes),
)
server = FastMCP("sprint-board", auth=provider)


@server.resource("board://sprint", name="sprint")
def sprint() -> str:
    return "[ ] design\n[ ] build\n[ ] ship"


print(f"{origin}/mcp", flush=True)
uvicorn.Server(uvicorn.Config(server.http_app(), log_level="warning")).run([listener])
