"""What a well-behaved server does with a request that the test has no plan for."""

import itertools
from dataclasses import dataclass, field

from support.scripted.exchange import META, Exchange, notification

IDENTITY = {"name": "scripted", "version": "1.0"}


class Role:
    """What all revisions have in common."""

    not_found_code = -32602
    unknown_method_status = 404

    def __init__(self, server):
        self.server = server

    def complete(self, result):
        return result

    def serve(self, request):
        server = self.server
        match request.method:
            case "resources/read":
                self._read(request, request.params["uri"])
            case "tools/list":
                request.answer(self.complete({"tools": [{"name": n, "inputSchema": {}} for n in server.tools]}))
            case "prompts/list":
                request.answer(self.complete({"prompts": [{"name": name} for name in server.prompts]}))
            case "resources/list":
                request.answer(self.complete({"resources": [{"uri": u, "name": u} for u in list(server.resources)]}))
            case "resources/templates/list":
                request.answer(self.complete({"resourceTemplates": []}))
            case "tools/call":
                request.answer(self.complete({"content": [{"type": "text", "text": request.params["name"]}]}))
            case _ if request.id is None or request.method == "response":
                request.accept()
            case _:
                request.refuse(-32601, "Method not found", status=self.unknown_method_status)

    def _read(self, request, uri):
        text = self.server.resources.get(uri)
        if text is None:
            request.refuse(self.not_found_code, "Resource not found", {"uri": uri})
        else:
            request.answer(self.complete({"contents": [{"uri": uri, "text": text}]}))


class Current(Role):
    """Revision 2026-07-28."""

    def __init__(self, server):
        super().__init__(server)
        self._honored = {}

    def complete(self, result):
        return {"resultType": "complete", "ttlMs": self.server.ttl_ms, "cacheScope": "private", **result}

    def serve(self, request):
        server = self.server
        version = request.params.get("_meta", {}).get(META + "protocolVersion")
        if request.method in ("GET", "DELETE"):
            request.respond(405)
        elif request.id is not None and version != server.revision:
            versions = {"supported": [server.revision], "requested": version}
            request.refuse(-32022, "Unsupported protocol version", versions, status=400)
        elif request.method == "server/discover":
            about = {"supportedVersions": [server.revision], "capabilities": server.capabilities}
            request.answer(self.complete({**about, "_meta": {META + "serverInfo": IDENTITY}}))
        elif request.method == "subscriptions/listen":
            honored = server.honor(request.params["notifications"])
            with server.notifying:
                self._honored[request] = {**honored, "uris": set(honored.get("resourceSubscriptions", ()))}
                request.acknowledge(honored)
        else:
            super().serve(request)

    def announce_updates(self, uris):
        for stream, honored in self._honored.items():
            if stream.is_open and (wanted := [uri for uri in uris if uri in honored["uris"]]):
                stream.updated(*wanted)

    def announce_list(self, name):
        for stream, honored in self._honored.items():
            if stream.is_open and honored.get(f"{name}ListChanged"):
                stream.list_changed(name)


@dataclass
class Session:
    # Where notifications go: the GET stream, or over stdio any exchange of the process.
    stream: Exchange | None = None
    subscribed: set = field(default_factory=set)


class Older(Role):
    """Revisions 2025-03-26 to 2025-11-25."""

    not_found_code = -32002
    unknown_method_status = 200

    def __init__(self, server):
        super().__init__(server)
        self._numbers = itertools.count(1)

    def serve(self, request):
        server = self.server
        session = Session() if server.stateless else server.sessions.get(request.session_id)
        if request.method == "initialize":
            self._initialize(request)
        elif session is None or META + "protocolVersion" in request.params.get("_meta", {}):
            self._refuse_stranger(request)
        elif request.method == "GET":
            self._open_stream(request, session)
        elif request.method == "DELETE":
            server.sessions.pop(request.session_id, None)
            request.respond(200)
        elif request.method == "resources/subscribe":
            session.subscribed.add(request.params["uri"])
            request.answer({})
        elif request.method == "resources/unsubscribe":
            session.subscribed.discard(request.params["uri"])
            request.answer({})
        elif request.method == "ping":
            request.answer({})
        else:
            super().serve(request)

    def _initialize(self, request):
        server = self.server
        if server.transport != "http":
            server.sessions[request.session_id] = Session(stream=request)
        elif not server.stateless:
            session_id = request.answer_headers["Mcp-Session-Id"] = f"session-{next(self._numbers)}"
            server.sessions[session_id] = Session()
        revision = min(server.revision, request.params["protocolVersion"])
        request.answer({"protocolVersion": revision, "capabilities": server.capabilities, "serverInfo": IDENTITY})

    def _refuse_stranger(self, request):
        if self.server.transport == "http":
            status = self.server.expired_status if request.session_id else 400
            request.conclude({**request.error(-32000, "No valid session ID"), "id": None}, status=status)
        elif request.id is not None:
            request.refuse(-32601, "Method not found")

    def _open_stream(self, request, session):
        with self.server.notifying:
            session.stream = request
            request.open_stream()

    def _listening(self):
        return [session for session in list(self.server.sessions.values()) if session.stream]

    def announce_updates(self, uris):
        for session in self._listening():
            if wanted := [uri for uri in uris if uri in session.subscribed]:
                session.stream.send(*(notification("resources/updated", uri=uri) for uri in wanted))

    def announce_list(self, name):
        for session in self._listening():
            session.stream.send(notification(f"{name}/list_changed"))
