"""The token callback. The server is scripted, because a token has to expire on demand."""

import queue

import pytest

from support.abi import Callbacks, Status
from support.library import Cancel, fails
from support.values import OFFLINE, resynced, updated
from support.waiting import PATIENCE_S

URI = "note://a"
CHALLENGE = 'Bearer error="invalid_token", resource_metadata="https://auth.test/.well-known/oauth-protected-resource"'


class Guard:
    """Lets only the current token through to a server."""

    def __init__(self, server, token="first-token"):
        self.server = server
        self.token = token
        self.refused = []
        server.resources[URI] = "text"
        server.on("*", self._check)

    def _check(self, request):
        if request.headers.get_all("Authorization") == [f"Bearer {self.token}"]:
            self.server.serve(request)
        else:
            self.refused.append(request)
            request.respond(401, headers={"WWW-Authenticate": CHALLENGE})


class Keyring:
    """A host that gives out these tokens in turn, and then the last one for ever."""

    def __init__(self, *tokens):
        self._tokens = tokens
        self.challenges = []

    def __call__(self, challenge, reply):
        self.challenges.append(challenge)
        reply.send(self._tokens[min(len(self.challenges), len(self._tokens)) - 1])


class SignInWindow:
    """A host that answers later, from the test's thread."""

    def __init__(self):
        self.waiting = queue.SimpleQueue()

    def __call__(self, _challenge, reply):
        self.waiting.put(reply)

    def opened(self):
        return self.waiting.get(timeout=PATIENCE_S)


@pytest.fixture
def guard(http_server):
    return Guard(http_server)


@pytest.mark.parametrize("callbacks", Callbacks)
def test_the_token_is_asked_for_once_and_sent_with_everything(guard, callbacks):
    host = Keyring("first-token")
    client = guard.server.client(on_token=host, callbacks=callbacks)
    client.read(URI)
    client.listen(URI)
    assert host.challenges == [None]
    assert guard.refused == []


def test_the_host_may_answer_later_from_another_thread(guard):
    window = SignInWindow()
    read = guard.server.client(on_token=window).start.read(URI)
    reply = window.opened()
    assert guard.server.requests == []
    reply.send("first-token")
    assert read.result().text == "text"
    with fails(Status.CANCELLED):
        reply.send("a second answer")


def test_a_callback_that_blocks_holds_up_no_other_client(guard, stdio_server):
    def sign_in_by_way_of_another_server(_challenge, reply):
        reply.send(stdio_server.client().call_tool("first-token").text)

    assert guard.server.client(on_token=sign_in_by_way_of_another_server).read(URI).text == "text"


def test_a_401_asks_again_with_the_challenge_and_the_request_is_retried(guard):
    host = Keyring("stale-token", "first-token")
    assert guard.server.client(on_token=host).read(URI).text == "text"
    assert host.challenges == [None, CHALLENGE]


def test_a_host_may_start_without_a_token_and_sign_in_when_challenged(guard):
    assert guard.server.client(on_token=Keyring(None, "first-token")).read(URI).text == "text"
    assert [request.headers["Authorization"] for request in guard.refused] == [None]


def test_the_request_is_retried_only_once(guard):
    with fails(Status.UNAUTHORIZED) as error:
        guard.server.client(on_token=Keyring("wrong-one", "wrong-two", "first-token")).read(URI)
    assert error.http_status == 401
    assert guard.server.methods == ["server/discover"] * 2


def test_a_401_without_a_challenge_asks_with_an_empty_one(http_server):
    host = Keyring("any-token")
    http_server.once("tools/list", lambda request: request.respond(401))
    http_server.client(on_token=host).list_tools()
    assert host.challenges == [None, ""]


def test_a_403_is_not_retried(http_server):
    host = Keyring("any-token")
    http_server.on("tools/list", lambda request: request.respond(403))
    with fails(Status.UNAUTHORIZED):
        http_server.client(on_token=host).list_tools()
    assert (host.challenges, http_server.methods) == ([None], ["server/discover", "tools/list"])


def test_the_token_replaces_an_authorization_header(guard):
    client = guard.server.client(on_token=Keyring("first-token"), headers={"authorization": "Bearer from-a-file"})
    assert client.read(URI).text == "text"


def test_fifty_streams_that_get_401_together_ask_for_one_new_token(guard):
    window = SignInWindow()
    client = guard.server.client(on_token=window)
    watches = [client.watch(f"note://{number}", min_backoff_ms=10) for number in range(50)]
    window.opened().send("first-token")
    for watch in watches:
        watch.until_synced()

    guard.token = "second-token"
    guard.server.restart()
    window.opened().send("second-token")
    for watch in watches:
        watch.until_synced()
    assert len(guard.server.streams) == 50
    assert window.waiting.empty()


def test_a_401_that_arrives_after_the_renewal_does_not_ask_again(guard):
    host = Keyring("first-token", "second-token")
    client = guard.server.client(on_token=host)
    client.read(URI)
    guard.server.hold_next("tools/list")
    slow = client.start.list_tools()
    held = guard.server.expect("tools/list")

    guard.token = "second-token"
    client.read(URI)
    held.respond(401)
    slow.result()
    assert host.challenges == [None, CHALLENGE]


@pytest.mark.parametrize("revision", ["2026-07-28", "2025-11-25"])
def test_a_watch_outlives_its_token(scripted, revision):
    guard = Guard(scripted("http", revision=revision))
    watch = guard.server.client(on_token=Keyring("first-token", "second-token")).watch(URI, min_backoff_ms=10)
    watch.until_synced()

    guard.token = "second-token"
    guard.server.restart()
    assert resynced(URI) in watch.until_synced()
    guard.server.touch(URI)
    assert watch.next() == updated(URI)


def test_a_new_token_empties_the_cache(guard):
    guard.server.ttl_ms = 600_000
    client = guard.server.client(on_token=Keyring("first-token", "second-token"))
    client.read(URI)
    guard.token, guard.server.resources[URI] = "second-token", "as another user sees it"
    client.list_tools()
    assert client.read(URI).text == "as another user sees it"


def test_a_refused_sign_in_fails_the_request_and_the_next_one_asks_anew(guard):
    window = SignInWindow()
    client = guard.server.client(on_token=window)
    refused = client.start.read(URI)
    window.opened().fail("the user closed the window")
    with fails(Status.UNAUTHORIZED, "the user closed the window"):
        refused.result()

    accepted = client.start.read(URI)
    window.opened().send("first-token")
    assert accepted.result().text == "text"


def test_a_watch_is_offline_while_the_sign_in_is_refused(guard):
    window = SignInWindow()
    watch = guard.server.client(on_token=window).watch(URI, max_backoff_ms=10)
    window.opened().fail()
    event = watch.next()
    assert (event, event.error.status) == (OFFLINE, Status.UNAUTHORIZED)
    window.opened().send("first-token")
    assert watch.until_synced() == [resynced(URI)]


def test_a_watch_asks_a_host_that_has_declined_again_only_when_told_to(guard, stdio_server):
    window = SignInWindow()
    client = guard.server.client(on_token=window)
    watch = client.watch(URI, min_backoff_ms=1, max_backoff_ms=600_000)
    window.opened().fail()
    assert watch.next() == OFFLINE
    # Starting a command takes many times the shortest back-off.
    stdio_server.client().list_tools()
    assert window.waiting.empty()
    client.retry_now()
    window.opened().send("first-token")
    assert watch.until_synced() == [resynced(URI)]


def test_a_sign_in_outlasts_the_request_that_began_it(guard):
    window, cancel = SignInWindow(), Cancel()
    client = guard.server.client(on_token=window)
    impatient = client.start.read(URI, cancel=cancel)
    reply = window.opened()
    cancel.fire()
    with fails(Status.CANCELLED):
        impatient.result()

    patient = client.start.read(URI)
    reply.send("first-token")
    assert patient.result().text == "text"
    assert window.waiting.empty()


def test_a_host_that_never_answers_costs_the_requests_timeout(guard):
    with fails(Status.TIMEOUT):
        guard.server.client(on_token=SignInWindow()).read(URI, timeout_ms=50)


def test_an_answer_after_the_client_is_closed_is_harmless(guard):
    window = SignInWindow()
    client = guard.server.client(on_token=window)
    read = client.start.read(URI)
    reply = window.opened()
    client.close()
    with fails(Status.CANCELLED):
        read.result()
    with fails(Status.CANCELLED):
        reply.send("first-token")


def test_a_token_with_a_line_break_is_refused_and_may_be_corrected(guard):
    window = SignInWindow()
    read = guard.server.client(on_token=window).start.read(URI)
    reply = window.opened()
    with fails(Status.INVALID) as error:
        reply.send("first-token\r\nX-Other: 1")
    assert "first-token" not in error.message
    reply.send("first-token")
    assert read.result().text == "text"
