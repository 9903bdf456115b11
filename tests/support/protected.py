"""A scripted MCP server that wants tokens from a scripted authorization server."""

import contextlib
import json
import time
from urllib.parse import urlsplit

from support.abi import Status
from support.browser import Browser
from support.library import fails

URI = "note://a"
METADATA_PATH = "/.well-known/oauth-protected-resource/mcp"


class Protected:
    """Its public attributes may be changed at any time."""

    def __init__(self, server, issuer, store_dir):
        self.server, self.issuer, self.store_dir = server, issuer, store_dir
        self.origin = server.url.removesuffix("/mcp")
        self.metadata = {"resource": server.url, "authorization_servers": [issuer.issuer], "scopes_supported": ["read"]}
        self.challenge = f'Bearer resource_metadata="{self.origin}{METADATA_PATH}"'
        # By method.
        self.scopes_needed = {}
        # The Authorization header of each request that got a 401.
        self.refused = []
        server.resources[URI] = "text"
        server.on("*", self._check)

    def client(self, options=None, **oauth):
        """`options` are the client's, and the others its OAuth options."""
        store = {} if oauth.get("no_store") else {"store_dir": self.store_dir}
        return self.server.client(oauth=store | oauth, **(options or {}))

    def signed_in(self, options=None, **oauth):
        client = self.client(options, **oauth)
        client.sign_in(Browser())
        assert client.read(URI).text == "text"
        return client

    @property
    def grant_file(self):
        (only,) = self.store_dir.glob("*.json")
        return only

    def _check(self, request):
        header = request.headers["Authorization"]
        scope = self.issuer.scope_of((header or "").removeprefix("Bearer "))
        needed = self.scopes_needed.get(request.method)
        if urlsplit(request.path).path == METADATA_PATH and self.metadata:
            request.respond(200, json.dumps(self.metadata).encode())
        elif "/.well-known/" in request.path:
            request.respond(404)
        elif scope is None:
            self.refused.append(header)
            request.respond(401, headers={"WWW-Authenticate": self.challenge} if self.challenge else {})
        elif needed and needed not in scope:
            request.respond(403, headers={"WWW-Authenticate": f'Bearer error="insufficient_scope", scope="{needed}"'})
        else:
            self.server.serve(request)


@contextlib.contextmanager
def needs_sign_in():
    with fails(Status.UNAUTHORIZED) as error:
        yield error
    assert error.needs_sign_in, error.message


def no_browser(url, _user_code):
    raise AssertionError(f"the user was sent to {url}")


def age(grant_file, seconds_left):
    """Makes a stored token of one hour look as if it had only so long to live."""
    stored = json.loads(grant_file.read_text())
    end = int((time.time() + seconds_left) * 1000)
    stored["contents"]["grant"] |= {"issued_at_ms": end - 3_600_000, "expires_at_ms": end}
    grant_file.write_text(json.dumps(stored))
