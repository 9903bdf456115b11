"""The scripted server: what it serves, the test's plans for requests, and the record of what it was sent."""

import shlex
import sys
import threading
import time
from collections import Counter, defaultdict, deque
from pathlib import Path

from support.library import Client
from support.scripted.over_http import serve_http
from support.scripted.over_sse import SseSessions
from support.scripted.over_stdio import Process, serve_stdio
from support.scripted.roles import Current, Older
from support.scripted.sockets import Port
from support.waiting import PATIENCE_S

CURRENT = "2026-07-28"


def _leave_unanswered(_request):
    """The test answers, or nobody does."""


class ScriptedServer:
    """Behaves well until told otherwise. Its public attributes may be changed at any time."""

    def __init__(self, transport, revision=CURRENT, stateless=False):
        self.transport = transport
        self.revision = revision
        self.resources = {}
        self.tools = []
        self.prompts = []
        self.ttl_ms = 0
        self.capabilities = {name: {"listChanged": True} for name in ("tools", "prompts", "resources")}
        self.capabilities["resources"]["subscribe"] = True
        # From the filter that a listen asks for to the one that is acknowledged.
        self.honor = lambda asked: asked

        # Of an older server.
        self.stateless = stateless
        self.sessions = {}
        self.expired_status = 404
        self.sse = SseSessions()

        self.requests = []
        self.processes = []
        # Held while a stream is opened or notified, so that no event overtakes an acknowledgement.
        self.notifying = threading.Lock()

        self._roles = Current(self), Older(self)
        self._arrival = threading.Condition()
        self._by_method = defaultdict(list)
        self._expected = Counter()
        self._standing_plans = {}
        self._single_plans = defaultdict(deque)
        self._port = Port(self._serve_connection)
        self.port = self._port.number
        self.url = f"http://127.0.0.1:{self.port}/mcp"
        self.command = [sys.executable, "-I", "-S", str(Path(__file__).with_name("relay.py")), str(self.port)]
        self.start()

    def client(self, **options):
        return Client.stdio(self.command, **options) if self.transport == "stdio" else Client.http(self.url, **options)

    def command_after(self, script):
        """A command that runs a shell script and then becomes this server."""
        return ["sh", "-c", f"{script}\nexec {shlex.join(self.command)}"]

    # Plans. The method "*" stands for every request that has no plan of its own.

    def on(self, method, handler):
        """From now on `handler(request)` deals with that method. It runs on the thread that reads the connection."""
        self._standing_plans[method] = handler

    def once(self, method, handler):
        self._single_plans[method].append(handler)

    def answers(self, method, result):
        self.on(method, lambda request: request.answer(result))

    def hold(self, method):
        self.on(method, _leave_unanswered)

    def hold_next(self, method):
        self.once(method, _leave_unanswered)

    def behave(self, method):
        del self._standing_plans[method]

    def serve(self, request):
        """Does what a well-behaved server would."""
        self._role.serve(request)

    # The record.

    def expect(self, method):
        """Waits for the oldest request of that method that `expect` has not returned yet."""
        with self._arrival:
            requests, index = self._by_method[method], self._expected[method]
            assert self._arrival.wait_for(lambda: len(requests) > index, PATIENCE_S), f"no {method}: {self.requests}"
            self._expected[method] += 1
            return requests[index]

    def seen(self, method):
        with self._arrival:
            return list(self._by_method[method])

    @property
    def methods(self):
        return [request.method for request in self.requests]

    @property
    def streams(self):
        """The listen requests that are still open."""
        return [request for request in self.seen("subscriptions/listen") if request.is_open]

    @property
    def connection_count(self):
        return len(self._port.connections)

    # Changes, told to whoever has subscribed.

    def change(self, uri, text):
        self.resources[uri] = text
        self.touch(uri)

    def touch(self, *uris):
        with self.notifying:
            self._role.announce_updates(uris)

    def touch_list(self, name):
        with self.notifying:
            self._role.announce_list(name)

    # Its life.

    def start(self):
        self._port.open()

    def stop(self):
        """Drops everything. Until `start`, connections are refused and the command exits at once."""
        with self._arrival:
            self._port.close()
            self.sessions.clear()

    def restart(self):
        """Drops everything and forgets its sessions, with no time in which it is down."""
        with self._arrival:
            self._port.cut_connections()
            self.sessions.clear()

    def close(self):
        self._port.release()

    @property
    def _role(self):
        current, older = self._roles
        return current if self.revision >= CURRENT else older

    def _serve_connection(self, connection):
        if self.transport == "http":
            serve_http(connection, self._dispatch)
        elif self.transport == "sse":
            serve_http(connection, lambda request: self.sse.receive(request, self._dispatch))
        elif connection.reader.peek():
            process = Process(connection)
            self.processes.append(process)
            serve_stdio(process, self._dispatch)

    def _plan_for(self, request):
        for method in (request.method, "*"):
            if self._single_plans[method]:
                return self._single_plans[method].popleft()
            if plan := self._standing_plans.get(method):
                return plan
        return self.serve

    def _dispatch(self, request):
        request.arrived = time.monotonic()
        with self._arrival:
            # It came while the server was going down.
            if request.connection.is_cut:
                return
            if request.method == "notifications/cancelled":
                self._note_cancellation(request)
            plan = self._plan_for(request)
            self.requests.append(request)
            self._by_method[request.method].append(request)
            self._arrival.notify_all()
        plan(request)

    def _note_cancellation(self, notice):
        for request in reversed(self.requests):
            if (request.id, request.session_id) == (notice.params["requestId"], notice.session_id):
                request.cancelled.set()
                return
