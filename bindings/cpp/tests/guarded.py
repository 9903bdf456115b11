"""A server on the Python SDK that wants OAuth, and is its own authorization server. It approves without a form."""

import secrets
import socket
import threading
import time

import uvicorn
from mcp.server.auth.provider import AccessToken, AuthorizationCode, construct_redirect_uri
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions
from mcp.server.mcpserver import MCPServer
from mcp.shared.auth import OAuthToken

SCOPES = ["read", "write"]


class Provider:
    def __init__(self):
        self.clients, self.codes = {}, {}
        self.tokens = {"own-token": AccessToken(token="own-token", client_id="host", scopes=SCOPES)}

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client):
        self.clients[client.client_id] = client

    async def authorize(self, client, params):
        code, asked = secrets.token_hex(), params.model_dump(exclude={"state"})
        self.codes[code] = AuthorizationCode(
            code=code, client_id=client.client_id, expires_at=time.time() + 600, **asked
        )
        return construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_authorization_code(self, _client, code):
        return self.codes.pop(code, None)

    async def exchange_authorization_code(self, client, code):
        token = secrets.token_hex()
        self.tokens[token] = AccessToken(token=token, client_id=client.client_id, scopes=code.scopes)
        return OAuthToken(access_token=token, expires_in=3600, scope=" ".join(code.scopes))

    async def load_access_token(self, token):
        return self.tokens.get(token)


def start_guarded() -> str:
    """Serves on a thread of this process, and gives the URL. The token "own-token" is good from the start."""
    listener = socket.create_server(("127.0.0.1", 0))
    origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
    auth = AuthSettings(
        issuer_url=origin,
        resource_server_url=f"{origin}/mcp",
        validate_token_resource=False,
        required_scopes=["read"],
        client_registration_options=ClientRegistrationOptions(enabled=True, valid_scopes=SCOPES, default_scopes=SCOPES),
    )
    server = MCPServer("guarded", log_level="WARNING", auth=auth, auth_server_provider=Provider())
    server.add_tool(lambda: "welcome", name="enter")
    web = uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="warning"))
    threading.Thread(target=web.run, args=[[listener]], daemon=True).start()
    return f"{origin}/mcp"
