"""The sprint board on the current Python SDK, which wants a bearer token with the scope `mcp:read`.

By default it runs a scripted authorization server too, which approves at once: to sign in, GET the URL that `on_url`
gives and follow the redirects. That server has the device grant, and a client `robot` with the secret `s3 cret:+`.
"""

import argparse
import socket

import jwt
import uvicorn
from board import BOARD, add_board
from mcp.server import subscriptions
from mcp.server.auth.provider import AccessToken
from mcp.server.auth.settings import AuthSettings
from mcp.server.mcpserver import MCPServer

from support.authorization_server import AuthorizationServer

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--http", type=int, metavar="PORT", required=True)
parser.add_argument("--issuer", nargs=2, metavar=("URL", "JWKS_URL"), help="take the JWTs of this server instead")
arguments = parser.parse_args()

listener = socket.create_server(("127.0.0.1", arguments.http))
url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"


class ScriptedTokens:
    def __init__(self):
        self._server = AuthorizationServer()
        self._server.clients["robot"] = {"client_secret": "s3 cret:+"}
        self.issuer = self._server.issuer

    async def verify_token(self, token):
        scopes = self._server.scope_of(token)
        return None if scopes is None else AccessToken(token=token, client_id="any", scopes=scopes, resource=url)


class SignedTokens:
    def __init__(self, issuer, jwks_url):
        self.issuer, self._keys = issuer, jwt.PyJWKClient(jwks_url)

    async def verify_token(self, token):
        try:
            key = self._keys.get_signing_key_from_jwt(token).key
            claims = jwt.decode(token, key, ["RS256"], audience=url, issuer=self.issuer)
        except jwt.PyJWTError:
            return None
        return AccessToken(token=token, client_id="any", scopes=claims.get("scope", "").split(), resource=url)


tokens = SignedTokens(*arguments.issuer) if arguments.issuer else ScriptedTokens()
auth = AuthSettings(
    issuer_url=tokens.issuer, resource_server_url=url, required_scopes=["mcp:read"], validate_token_resource=True
)
bus = subscriptions.InMemorySubscriptionBus()
server = MCPServer(
    "sprint-board", version="1.0.0", subscriptions=bus, log_level="WARNING", token_verifier=tokens, auth=auth
)
add_board(
    server,
    lambda: bus.publish(subscriptions.ResourceUpdated(BOARD)),
    lambda: bus.publish(subscriptions.ToolsListChanged()),
)
print(url, flush=True)
uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="warning")).run([listener])
