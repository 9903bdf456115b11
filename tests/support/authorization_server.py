"""A strict OAuth authorization server for tests, which approves every sign-in at once and can be told to misbehave.

It uses only the standard library, so that a server program can import it too.
"""

import base64
import hashlib
import json
import secrets
import sys
import threading
import time
from collections import defaultdict, deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote_plus, urlencode, urlsplit

DEVICE_GRANT = "urn:ietf:params:oauth:grant-type:device_code"


@dataclass
class Request:
    path: str
    headers: object
    # The query, the form or the JSON body.
    params: dict

    @property
    def kind(self):
        """A token request's grant type, and otherwise the last part of the path."""
        return self.params.get("grant_type") or self.path.rsplit("/", 1)[-1]


@dataclass
class Response:
    """A dict as the body is sent as JSON. Status 0 drops the connection."""

    status: int
    body: dict | str = ""
    headers: dict = field(default_factory=dict)


class Refusal(Exception):
    def __init__(self, error, description="refused", status=400):
        self.response = Response(status, {"error": error, "error_description": description})


def refusal(*args, **kwargs):
    """A plan that refuses."""
    return lambda _request: Refusal(*args, **kwargs).response


@dataclass
class Grant:
    client_id: str
    scope: str
    refresh_token: str | None = None
    is_revoked: bool = False


class AuthorizationServer:
    """Its public attributes may be changed at any time. A refresh token that is used twice kills its grant."""

    def __init__(self, path="", tls=None):
        self._http = _Server(("127.0.0.1", 0), _Handler)
        self._http.owner = self
        if tls:
            self._http.socket = tls.wrap_socket(self._http.socket, server_side=True, do_handshake_on_connect=False)
        self.port = self._http.server_port
        self.origin = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        self.issuer = self.origin + path
        self.metadata_path = f"/.well-known/oauth-authorization-server{path}"
        self.metadata = {
            "issuer": self.issuer,
            **{f"{name}_endpoint": f"{self.origin}/{path}" for name, path in _ENDPOINTS.items()},
            "code_challenge_methods_supported": ["S256"],
            "authorization_response_iss_parameter_supported": True,
            "token_endpoint_auth_methods_supported": ["none", "client_secret_basic"],
        }
        self.lifetime = 3600
        self.gives_refresh_tokens = True
        self.rotates = True
        self.registers_with_secret = False
        # By id, as registered.
        self.clients = {}
        self.grants = []
        self.requests = []
        self.connections = 0
        # Every code, token and client secret that has been given out.
        self.issued = []
        self._codes, self._devices, self._access_tokens, self._refresh_tokens = {}, {}, {}, {}
        self._standing_plans, self._single_plans = {}, defaultdict(deque)
        self._lock = threading.RLock()
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._http.shutdown()
        self._http.server_close()

    # Plans, by a request's `kind`. A plan takes the Request and gives a Response.

    def on(self, kind, plan):
        self._standing_plans[kind] = plan

    def once(self, kind, plan):
        self._single_plans[kind].append(plan)

    def behave(self, kind):
        del self._standing_plans[kind]

    def seen(self, kind):
        """The parameters of each such request."""
        return [request.params for request in list(self.requests) if request.kind == kind]

    # What a resource server asks, and what an administrator does.

    def scope_of(self, access_token):
        """A list, or None if the token is not valid."""
        grant, expiry = self._access_tokens.get(access_token, (None, 0))
        return grant.scope.split() if grant and not grant.is_revoked and time.time() < expiry else None

    def add_grant(self, grant):
        self._refresh_tokens[grant.refresh_token] = grant

    def expire_access_tokens(self):
        with self._lock:
            self._access_tokens.clear()

    def revoke_everything(self):
        for grant in self.grants:
            grant.is_revoked = True

    def serve(self, request):
        """Does what a well-behaved server would."""
        if request.path == self.metadata_path:
            return Response(200, self.metadata)
        try:
            with self._lock:
                return getattr(self, f"_serve_{request.path[1:]}", lambda _: Response(404))(request)
        except Refusal as refused:
            return refused.response

    def redirect(self, request, **params):
        """The answer to an authorization request. A parameter of None is left out."""
        iss = self.metadata["issuer"] if self.metadata.get("authorization_response_iss_parameter_supported") else None
        params = {"state": request.params["state"], "iss": iss, **params}
        query = urlencode({name: value for name, value in params.items() if value is not None})
        return Response(302, headers={"Location": f"{request.params['redirect_uri']}?{query}"})

    def dispatch(self, request):
        with self._lock:
            self.requests.append(request)
            single = self._single_plans[request.kind]
            plan = single.popleft() if single else self._standing_plans.get(request.kind, self.serve)
        return plan(request)

    def _new_secret(self, kind):
        self.issued.append(f"{kind}-{secrets.token_urlsafe(12)}")
        return self.issued[-1]

    def _serve_register(self, request):
        client = {**request.params, "client_id": f"client-{secrets.token_hex(4)}"}
        if self.registers_with_secret:
            client |= {"client_secret": self._new_secret("secret"), "token_endpoint_auth_method": "client_secret_basic"}
        self.clients[client["client_id"]] = client
        return Response(201, client)

    def _serve_authorize(self, request):
        params = request.params
        client = self.clients.get(params["client_id"])
        # A client that has named no redirect URI may use any.
        if client is None or params["redirect_uri"] not in client.get("redirect_uris", [params["redirect_uri"]]):
            return Response(400, "unknown client or redirect URI")
        if (params["response_type"], params["code_challenge_method"]) != ("code", "S256") or "state" not in params:
            return Response(400, "invalid request")
        code = self._new_secret("code")
        self._codes[code] = params
        return self.redirect(request, code=code)

    def _serve_device(self, request):
        device_code, user_code = self._new_secret("device"), secrets.token_hex(3).upper()
        self._devices[device_code] = {**request.params, "client_id": self._client(request), "user_code": user_code}
        urls = {"verification_uri": f"{self.origin}/approve"}
        urls["verification_uri_complete"] = f"{self.origin}/approve?user_code={user_code}"
        return Response(200, {"device_code": device_code, "user_code": user_code, "interval": 1, **urls})

    def _serve_approve(self, request):
        (device,) = (device for device in self._devices.values() if device["user_code"] == request.params["user_code"])
        device["is_approved"] = True
        return Response(200, "approved")

    def _serve_revoke(self, request):
        self._client(request)
        token = request.params["token"]
        if grant := self._refresh_tokens.get(token) or self._access_tokens.get(token, [None])[0]:
            grant.is_revoked = True
        return Response(200)

    def _serve_token(self, request):
        client_id, params = self._client(request), request.params
        if request.kind == "refresh_token":
            grant = self._refresh_tokens.get(params["refresh_token"])
            if grant and grant.refresh_token != params["refresh_token"]:
                grant.is_revoked = True
            if not grant or grant.is_revoked or grant.client_id != client_id:
                raise Refusal("invalid_grant")
            return self._tokens(grant, with_refresh_token=self.rotates)
        asked = {"authorization_code": self._redeem, DEVICE_GRANT: self._poll}.get(request.kind, dict)(params)
        if asked.get("client_id", client_id) != client_id:
            raise Refusal("invalid_grant")
        self.grants.append(Grant(client_id, asked.get("scope", "")))
        return self._tokens(self.grants[-1], self.gives_refresh_tokens and request.kind != "client_credentials")

    def _redeem(self, params):
        asked = self._codes.pop(params["code"], {})
        digest = hashlib.sha256(params["code_verifier"].encode()).digest()
        expected = {"code_challenge": base64.urlsafe_b64encode(digest).decode().rstrip("=")}
        expected |= {name: params.get(name) for name in ("redirect_uri", "resource")}
        if any(asked.get(name) != value for name, value in expected.items()):
            raise Refusal("invalid_grant")
        return asked

    def _poll(self, params):
        if not self._devices[params["device_code"]].get("is_approved"):
            raise Refusal("authorization_pending")
        return self._devices.pop(params["device_code"])

    def _tokens(self, grant, with_refresh_token):
        body = {"access_token": self._new_secret("access"), "token_type": "Bearer", "expires_in": self.lifetime}
        self._access_tokens[body["access_token"]] = grant, time.time() + self.lifetime
        if with_refresh_token:
            body["refresh_token"] = grant.refresh_token = self._new_secret("refresh")
            self._refresh_tokens[grant.refresh_token] = grant
        return Response(200, body)

    def _client(self, request):
        """The id of the client, once it has proved who it is."""
        client_id, secret = request.params.get("client_id"), request.params.get("client_secret")
        if basic := request.headers["Authorization"]:
            client_id, secret = map(unquote_plus, base64.b64decode(basic.removeprefix("Basic ")).decode().split(":"))
        client = self.clients.get(client_id)
        if client is None or client.get("client_secret") != secret:
            raise Refusal("invalid_client", status=401)
        return client_id


_ENDPOINTS = {
    "authorization": "authorize",
    "token": "token",
    "registration": "register",
    "revocation": "revoke",
    "device_authorization": "device",
}


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def verify_request(self, *_):
        self.owner.connections += 1
        return True

    def handle_error(self, *_):
        """A client is free to hang up, or be killed, at any time. Anything else is a mistake in the test."""
        if not isinstance(sys.exception(), OSError):
            raise sys.exception()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._answer(dict(parse_qsl(urlsplit(self.path).query)))

    def do_POST(self):
        length = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length).decode()
        if body and len(body.encode()) == length:
            is_json = self.headers["Content-Type"] == "application/json"
            self._answer(json.loads(body) if is_json else dict(parse_qsl(body)))

    def _answer(self, params):
        response = self.server.owner.dispatch(Request(urlsplit(self.path).path, self.headers, params))
        if response.status:
            is_json = isinstance(response.body, dict)
            body = (json.dumps(response.body) if is_json else response.body).encode()
            self.send_response(response.status)
            headers = {"Content-Type": "application/json" if is_json else "text/plain", "Content-Length": len(body)}
            for name, value in (headers | response.headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass
