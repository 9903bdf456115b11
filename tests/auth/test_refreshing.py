"""A grant lasts until its server ends it."""

import fcntl
import threading

import pytest

from support.abi import Status
from support.authorization_server import Response, refusal
from support.library import Cancel, fails, shut_down
from support.protected import URI, age, needs_sign_in, no_browser
from support.values import resynced
from support.waiting import PATIENCE_S, wait_until


class HeldRefresh:
    """The server rotates the token, and keeps its answer back."""

    def __init__(self, issuer):
        self.issuer, self.has_rotated, self.may_answer = issuer, threading.Event(), threading.Event()
        issuer.once("refresh_token", self._serve)

    def _serve(self, request):
        response = self.issuer.serve(request)
        self.has_rotated.set()
        self.may_answer.wait(PATIENCE_S)
        return response


@pytest.mark.parametrize("seconds_left", [30, -30])
def test_a_token_near_or_past_its_end_is_replaced_before_it_is_sent(site, seconds_left):
    site.signed_in()
    age(site.grant_file, seconds_left)
    site.refused.clear()
    if seconds_left < 0:
        site.issuer.expire_access_tokens()
    assert site.client().read(URI).text == "text"
    wait_until(lambda: site.issuer.seen("refresh_token"))
    assert site.refused == []
    assert site.issuer.seen("refresh_token")[0]["resource"] == site.server.url


def test_a_token_with_time_left_is_not_refreshed(site):
    site.signed_in()
    age(site.grant_file, 600)
    site.client().read(URI)
    assert site.issuer.seen("refresh_token") == []


def test_many_requests_that_get_401_share_one_refresh(site):
    client = site.signed_in()
    site.issuer.expire_access_tokens()
    for call in [client.start.call_tool("save") for _ in range(30)]:
        call.result()
    assert len(site.issuer.seen("refresh_token")) == 1


def test_a_server_that_refuses_a_new_token_too_gets_no_third(site):
    client = site.signed_in()
    site.server.on("tools/call", lambda request: request.respond(401))
    with needs_sign_in():
        client.call_tool("save")
    assert (len(site.server.seen("tools/call")), len(site.issuer.seen("refresh_token"))) == (2, 1)


def test_a_stored_token_that_is_dead_too_is_refreshed(site):
    idle, busy = site.signed_in(), site.client()
    for client in (busy, idle):
        site.issuer.expire_access_tokens()
        assert client.read(URI).text == "text"


def test_the_new_token_is_saved_before_it_is_used(site):
    client, saved = site.signed_in(), []
    site.issuer.expire_access_tokens()
    site.server.once("tools/call", lambda request: request.respond(401))
    site.server.once("tools/call", lambda r: (saved.append(site.grant_file.read_text()), site.server.serve(r)))
    client.call_tool("save")
    assert site.issuer.grants[0].refresh_token in saved[0]


@pytest.mark.parametrize("ending", ["cancel", "close"])
def test_a_refresh_outlives_the_call_that_began_it(site, ending):
    client, cancel, refresh = site.signed_in(), Cancel(), HeldRefresh(site.issuer)
    # It keeps the library running, however long this test takes.
    later = site.client()
    site.issuer.expire_access_tokens()
    read = client.start.read(URI, cancel=cancel)
    assert refresh.has_rotated.wait(PATIENCE_S)
    {"cancel": cancel.fire, "close": client.close}[ending]()
    with fails(Status.CANCELLED):
        read.result()
    refresh.may_answer.set()
    assert later.read(URI).text == "text"
    assert len(site.issuer.seen("refresh_token")) == 1


def test_a_client_that_is_closed_while_it_waits_for_the_lock_begins_no_refresh(site, stdio_server):
    client = site.signed_in()
    site.issuer.expire_access_tokens()
    with site.grant_file.with_suffix(".lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with fails(Status.TIMEOUT):
            client.read(URI, timeout_ms=300)
        client.close()
        # Once this is answered, the I/O thread has taken the close.
        stdio_server.client().list_tools()
    shut_down()
    assert site.issuer.seen("refresh_token") == []


def test_a_slow_refresh_holds_up_no_request_whose_token_works(site):
    site.signed_in()
    age(site.grant_file, 55)
    refresh = HeldRefresh(site.issuer)
    assert site.client().read(URI).text == "text"
    assert refresh.has_rotated.wait(PATIENCE_S)
    refresh.may_answer.set()
    shut_down()


OUTAGES = {
    "503": lambda _: Response(503, "down", {"Retry-After": "7"}),
    "429": lambda _: Response(429),
    "500 that blames the grant": refusal("invalid_grant", status=500),
    "dropped": lambda _: Response(0),
    "captive portal": lambda _: Response(200, "<html>Accept the terms</html>"),
    "403 of a firewall": lambda _: Response(403, "blocked"),
    "another error": refusal("invalid_request"),
}


@pytest.mark.parametrize("outage", OUTAGES)
def test_an_outage_never_erases_the_grant(site, outage):
    client = site.signed_in()
    saved = site.grant_file.read_bytes()
    site.issuer.expire_access_tokens()
    site.issuer.on("refresh_token", OUTAGES[outage])
    assert "could not be refreshed" in client.start.read(URI).exception(PATIENCE_S).message
    assert site.grant_file.read_bytes() == saved
    site.issuer.behave("refresh_token")
    assert client.read(URI).text == "text"


def test_an_outage_asks_for_patience_and_not_for_a_sign_in(site):
    client = site.signed_in()
    site.issuer.expire_access_tokens()
    site.issuer.on("refresh_token", OUTAGES["503"])
    with fails(Status.UNREACHABLE) as error:
        client.read(URI)
    assert (error.retryable, error.retry_after_ms, error.needs_sign_in) == (True, 7000, False)
    site.issuer.on("refresh_token", OUTAGES["dropped"])
    with fails(Status.LOST):
        client.sign_in(no_browser)


def test_a_token_that_still_works_is_used_through_an_outage(site):
    site.signed_in()
    age(site.grant_file, 55)
    site.issuer.on("refresh_token", OUTAGES["503"])
    assert site.client().read(URI).text == "text"


@pytest.mark.parametrize(("error", "status"), [("invalid_grant", 400), ("invalid_grant", 401), ("invalid_client", 401)])
def test_a_grant_that_the_server_has_ended_is_not_tried_again(site, error, status):
    client = site.signed_in()
    site.issuer.expire_access_tokens()
    site.issuer.on("refresh_token", refusal(error, status=status))
    for each in (client, client, site.client()):
        with needs_sign_in():
            each.read(URI)
    assert len(site.issuer.seen("refresh_token")) == 1


def test_a_grant_without_a_refresh_token_ends_with_its_access_token(site):
    site.issuer.gives_refresh_tokens = False
    site.signed_in()
    age(site.grant_file, -1)
    with needs_sign_in():
        site.client().read(URI)
    assert set(site.refused) == {None}


def test_a_scope_that_is_refused_in_a_refresh_is_left_out(site):
    client = site.signed_in()
    site.issuer.expire_access_tokens()
    site.issuer.once("refresh_token", refusal("invalid_scope"))
    client.read(URI)
    assert [asked.get("scope") for asked in site.issuer.seen("refresh_token")] == ["read", None]


def test_a_new_token_empties_the_cache(site):
    site.server.ttl_ms = 600_000
    client = site.signed_in()
    site.server.resources[URI] = "under the new token"
    assert client.read(URI).text == "text"
    site.issuer.expire_access_tokens()
    client.list_tools()
    assert client.read(URI).text == "under the new token"


def test_a_watch_outlives_its_token(site_of_each_era):
    site = site_of_each_era
    watch = site.signed_in().watch(URI, min_backoff_ms=10)
    watch.until_synced()
    site.issuer.expire_access_tokens()
    site.server.restart()
    assert resynced(URI) in watch.until_synced()


def test_a_token_that_cannot_be_saved_is_still_used_in_place_of_the_spent_one(site):
    log = []
    client = site.signed_in({"on_log": lambda _level, line: log.append(line)})
    site.grant_file.with_suffix(".new").mkdir()
    for _ in range(2):
        site.issuer.expire_access_tokens()
        assert client.read(URI).text == "text"
    wait_until(lambda: any("kept in memory only" in line for line in log))
