"""One call signs in, and nothing opens without it."""

import queue
import socket
import threading
import time
from urllib.parse import urlsplit

import pytest

from support.abi import NULL, Callbacks, Grant, Status, call, lib
from support.authorization_server import DEVICE_GRANT, Response, refusal
from support.browser import Browser, query_of
from support.library import Cancel, fails
from support.protected import URI, needs_sign_in, no_browser
from support.values import OFFLINE, resynced, updated
from support.waiting import PATIENCE_S, wait_until

NEVER_BY_ITSELF = {"min_backoff_ms": 600_000, "max_backoff_ms": 600_000}


class Waiting:
    """A sign-in whose user has not acted yet."""

    def __init__(self, client, **options):
        urls = queue.SimpleQueue()
        self.outcome = client.start.sign_in(lambda url, _code: urls.put(url), **options)
        self.url = urls.get(timeout=PATIENCE_S)
        self.redirect_uri = query_of(self.url)["redirect_uri"]
        self.address = "127.0.0.1", urlsplit(self.redirect_uri).port


def is_listening(address):
    with socket.socket() as probe:
        return probe.connect_ex(address) == 0


def test_a_request_without_a_grant_only_says_that_signing_in_is_needed(site):
    with needs_sign_in() as error:
        site.client().read(URI)
    assert (error.http_status, error.challenge) == (401, site.challenge)
    assert site.issuer.requests == []
    assert not site.store_dir.exists()


def test_one_call_signs_in(site_of_each_era, browser):
    site, client = site_of_each_era, site_of_each_era.client({"name": "Board Game"})
    client.sign_in(browser)
    assert client.read(URI).text == "text"
    assert "You can close this page" in browser.page
    assert (browser.asked["resource"], browser.asked["scope"], browser.user_codes) == (site.server.url, "read", [None])
    (registration,) = site.issuer.seen("register")
    assert registration == {
        "client_name": "Board Game",
        "application_type": "native",
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "redirect_uris": [browser.asked["redirect_uri"]],
        "token_endpoint_auth_method": "none",
        "scope": "read",
    }


def test_the_user_is_not_asked_again(site):
    site.signed_in().sign_in(no_browser)
    later = site.client()
    site.refused.clear()
    assert later.read(URI).text == "text"
    assert site.refused == []
    site.client().sign_in(no_browser)


def test_the_user_is_asked_again_once_the_grant_is_revoked(site, browser):
    site.signed_in()
    site.issuer.revoke_everything()
    client = site.client()
    client.sign_in(browser)
    assert len(browser.opened) == 1
    assert client.read(URI).text == "text"


def test_a_client_that_is_in_use_finds_out_too_that_its_grant_is_revoked(site_of_each_era, browser):
    client = site_of_each_era.signed_in()
    site_of_each_era.issuer.revoke_everything()
    client.sign_in(browser)
    assert len(browser.opened) == 1


def test_a_cookie_does_not_outlast_a_sign_out(site):
    client = site.signed_in()
    site.server.once("tools/list", lambda request: request.respond(500, headers={"Set-Cookie": "user=ada-lovelace"}))
    with fails(Status.REJECTED):
        client.list_tools()
    client.list_tools()
    assert site.server.requests[-1].headers["Cookie"] == "user=ada-lovelace"
    client.sign_out()
    with needs_sign_in():
        client.list_tools()
    assert site.server.requests[-1].headers["Cookie"] is None


def test_a_grant_is_revoked_though_its_file_has_been_damaged_since(site):
    client = site.signed_in()
    site.grant_file.write_text("{")
    client.sign_out()
    assert [grant.is_revoked for grant in site.issuer.grants] == [True]


def test_a_server_that_wants_no_token_needs_no_sign_in(server):
    server.client().sign_in(no_browser)


def test_a_server_that_is_down_is_not_taken_for_one_that_wants_no_token(site):
    site.server.stop()
    with fails(Status.UNREACHABLE):
        site.client().sign_in(no_browser)


@pytest.mark.parametrize(("http_status", "status"), [(403, Status.UNAUTHORIZED), (404, Status.REJECTED)])
def test_nor_is_one_that_refuses_and_publishes_nothing(http_server, http_status, status):
    http_server.on("*", lambda request: request.respond(http_status))
    with fails(status):
        http_server.client().sign_in(no_browser)


def test_a_server_that_serves_strangers_too_can_be_signed_in_to(site, browser):
    site.server.on("server/discover", site.server.serve)
    client = site.client()
    client.sign_in(browser)
    assert client.read(URI).text == "text"
    assert site.refused == []


def test_a_challenge_of_another_scheme_asks_for_no_sign_in(site):
    site.challenge = 'Basic realm="staff"'
    with fails(Status.UNAUTHORIZED) as error:
        site.client().read(URI)
    assert not error.needs_sign_in


def test_the_blocking_call_gives_the_url_on_its_own_thread(site, browser):
    threads = []

    def on_url(url, _user_code):
        threads.append(threading.current_thread())
        browser.visit(url)

    site.client().sign_in(on_url)
    assert threads == [threading.current_thread()]


@pytest.mark.parametrize("callbacks", Callbacks)
def test_the_twins_work_wherever_callbacks_run(site, browser, callbacks):
    client, urls = site.client({"callbacks": callbacks}), []

    def until(condition):
        return wait_until(lambda: (callbacks == Callbacks.PUMP and client.poll(), condition())[1])

    signing_in = client.start.sign_in(lambda url, _code: urls.append(url))
    browser.visit(until(lambda: urls)[0])
    until(signing_in.done)
    signing_in.result()
    assert client.read(URI).text == "text"
    signing_out = client.start.sign_out()
    until(signing_out.done)
    signing_out.result()
    with needs_sign_in():
        client.read(URI)


def test_calls_that_overlap_open_one_browser(site, browser):
    client = site.client()
    first = Waiting(client)
    second = client.start.sign_in(no_browser)
    browser.visit(first.url)
    assert (first.outcome.result(), second.result()) == (None, None)


def test_on_url_is_required(site):
    with fails(Status.INVALID, "on_url"):
        call(lib.mcp_sign_in, site.client().handle, NULL, NULL, NULL)


def test_a_user_who_declines_gives_the_reason(site, browser):
    site.issuer.once("authorize", lambda r: site.issuer.redirect(r, error="access_denied", error_description="not now"))
    with fails(Status.UNAUTHORIZED, "access_denied (not now)") as error:
        site.client().sign_in(browser)
    assert not error.needs_sign_in
    assert "did not succeed" in browser.page


class TestAWatch:
    def test_it_waits_offline_and_resumes_at_once(self, site_of_each_era, browser):
        site, client = site_of_each_era, site_of_each_era.client()
        watch = client.watch(URI, **NEVER_BY_ITSELF)
        event = watch.next()
        assert (event, event.error.needs_sign_in) == (OFFLINE, True)
        client.sign_in(browser)
        assert resynced(URI) in watch.until_synced()
        site.server.touch(URI)
        assert watch.next() == updated(URI)

    def test_it_resumes_after_a_sign_in_elsewhere(self, site):
        watch = site.client().watch(URI, **NEVER_BY_ITSELF)
        assert watch.next() == OFFLINE
        site.signed_in()
        assert resynced(URI) in watch.until_synced()


class TestTheLoopbackPort:
    @pytest.mark.parametrize("ending", ["success", "cancel", "close"])
    def test_it_is_open_only_during_the_sign_in(self, site, browser, ending):
        client, cancel = site.client(), Cancel()
        waiting = Waiting(client, cancel=cancel)
        assert is_listening(waiting.address)
        {"success": lambda: browser.visit(waiting.url), "cancel": cancel.fire, "close": client.close}[ending]()
        error = waiting.outcome.exception(PATIENCE_S)
        assert (error and error.status) == (None if ending == "success" else Status.CANCELLED)
        wait_until(lambda: not is_listening(waiting.address))

    def test_a_user_who_never_comes_costs_the_timeout(self, site):
        with fails(Status.TIMEOUT):
            site.client().sign_in(lambda *_: None, timeout_ms=300)

    def test_silent_connections_and_stray_requests_change_nothing(self, site, browser):
        waiting = Waiting(site.client())
        silent = [socket.create_connection(waiting.address) for _ in range(50)]
        silent[-1].sendall(b"\x16\x03\x01 not HTTP\r\n\r\n")
        for stray in ("?code=guess&state=guess", "?code=guess", "?error=access_denied", "/../favicon.ico"):
            browser.visit(waiting.redirect_uri + stray)
            assert browser.status == 404
        browser.visit(waiting.url)
        waiting.outcome.result()
        assert [asked["code"] for asked in site.issuer.seen("authorization_code")] == site.issuer.issued[:1]

    def test_a_port_of_the_hosts_that_is_taken_is_an_error(self, site):
        uri = f"http://127.0.0.1:{site.server.port}/callback"
        with fails(Status.LIMIT, uri):
            site.client(redirect_uri=uri).sign_in(no_browser)


class TestWithoutABrowser:
    def test_a_wrong_paste_leaves_the_sign_in_waiting(self, site, browser):
        client = site.client()
        with fails(Status.INVALID, "no sign-in is waiting"):
            client.sign_in_redirect("http://127.0.0.1/callback?code=a")
        waiting = Waiting(client)
        redirect = browser.redirect_of(waiting.url)
        for wrong in ("", query_of(redirect)["code"], redirect.replace("state=", "state=x")):
            with fails(Status.INVALID, "does not answer this sign-in"):
                client.sign_in_redirect(wrong)
        client.sign_in_redirect(f" {redirect}\n")
        waiting.outcome.result()
        assert client.read(URI).text == "text"

    def test_an_https_redirect_comes_through_the_host(self, site, browser):
        client = site.client(redirect_uri="https://app.test/done")
        client.sign_in(lambda url, _code: client.sign_in_redirect(browser.redirect_of(url)))
        assert site.issuer.seen("authorization_code")[0]["redirect_uri"] == "https://app.test/done"

    def test_the_device_grant_polls_until_the_user_has_approved(self, site, browser):
        def approve_later(url, user_code):
            wait_until(lambda: site.issuer.seen(DEVICE_GRANT))
            browser(url, user_code)

        client = site.client(grant=Grant.DEVICE)
        client.sign_in(approve_later)
        assert browser.user_codes == [browser.asked["user_code"]]
        assert site.issuer.seen("device")[0]["resource"] == site.server.url
        assert client.read(URI).text == "text"

    def test_the_device_grant_slows_down_by_five_seconds_when_told_to(self, site, browser):
        site.issuer.once(DEVICE_GRANT, refusal("slow_down"))
        started = time.monotonic()
        site.client(grant=Grant.DEVICE).sign_in(browser)
        assert time.monotonic() - started >= 1 + 6

    def test_a_device_grant_that_is_denied_ends(self, site):
        site.issuer.on(DEVICE_GRANT, refusal("access_denied"))
        with fails(Status.UNAUTHORIZED, "access_denied"):
            site.client(grant=Grant.DEVICE).sign_in(lambda *_: None)

    def test_a_user_code_that_expires_ends_it(self, site):
        serve = site.issuer.serve
        site.issuer.on("device", lambda request: Response(200, serve(request).body | {"expires_in": 1}))
        with fails(Status.TIMEOUT, "expired"):
            site.client(grant=Grant.DEVICE).sign_in(lambda *_: None)

    def test_a_server_without_the_device_grant_says_so(self, site):
        del site.issuer.metadata["device_authorization_endpoint"]
        with fails(Status.UNSUPPORTED, "device grant"):
            site.client(grant=Grant.DEVICE).sign_in(no_browser)


class TestSteppingUp:
    def test_the_next_sign_in_asks_for_the_old_scope_and_the_new(self, site, browser):
        client = site.signed_in()
        site.scopes_needed["tools/call"] = "write"
        with needs_sign_in() as error:
            client.call_tool("save")
        assert error.http_status == 403
        assert client.read(URI).text == "text"
        client.sign_in(browser)
        assert browser.asked["scope"] == "read write"
        assert client.call_tool("save").text == "save"

    def test_a_scope_that_the_issuer_refuses_is_not_asked_for_again(self, site, browser):
        site.signed_in()
        client = site.client()
        site.scopes_needed["tools/call"] = "admin"
        with needs_sign_in():
            client.call_tool("save")
        site.issuer.once("authorize", lambda request: site.issuer.redirect(request, error="invalid_scope"))
        with fails(Status.UNAUTHORIZED, "invalid_scope"):
            client.sign_in(browser)
        client.sign_in(browser)
        assert [asked["scope"] for asked in site.issuer.seen("authorize")] == ["read", "read admin", "read"]

    def test_a_scope_that_never_suffices_is_asked_for_only_twice(self, site, browser):
        client = site.signed_in()
        challenge = {"WWW-Authenticate": 'Bearer error="insufficient_scope", scope="admin"'}
        site.server.on("tools/call", lambda request: request.respond(403, headers=challenge))
        for _ in range(2):
            with needs_sign_in():
                client.call_tool("save")
            client.sign_in(browser)
        with fails(Status.UNAUTHORIZED) as error:
            client.call_tool("save")
        assert (error.needs_sign_in, len(browser.opened)) == (False, 2)

    def test_a_step_up_that_is_given_up_leaves_the_grant(self, site):
        client, cancel = site.signed_in(), Cancel()
        site.scopes_needed["tools/call"] = "write"
        with needs_sign_in():
            client.call_tool("save")
        with fails(Status.CANCELLED):
            client.sign_in(lambda *_: cancel.fire(), cancel=cancel)
        site.issuer.expire_access_tokens()
        assert site.client().read(URI).text == "text"

    def test_another_403_asks_for_no_sign_in(self, site):
        client = site.signed_in()
        site.server.on("tools/call", lambda request: request.respond(403))
        with fails(Status.UNAUTHORIZED) as error:
            client.call_tool("save")
        assert not error.needs_sign_in


class TestSigningOut:
    def test_it_revokes_deletes_and_ends_the_streams(self, site_of_each_era):
        site, client = site_of_each_era, site_of_each_era.signed_in()
        site.server.ttl_ms = 600_000
        client.read(URI)
        watch = client.watch(URI, **NEVER_BY_ITSELF)
        watch.until_synced()
        client.sign_out()
        event = watch.next()
        assert (event, event.error.needs_sign_in) == (OFFLINE, True)
        assert [grant.is_revoked for grant in site.issuer.grants] == [True]
        assert [path.suffix for path in site.store_dir.iterdir()] == [".lock"]
        wait_until(lambda: not any(r.is_open for r in site.server.streams + site.server.seen("GET")))
        with needs_sign_in():
            client.read(URI)

        client.sign_in(Browser())
        assert resynced(URI) in watch.until_synced()

    def test_a_plain_subscription_ends_with_the_reason(self, site):
        client = site.signed_in()
        subscription = client.listen(URI)
        client.sign_out()
        with needs_sign_in():
            subscription.next()

    def test_the_grant_is_deleted_even_if_it_cannot_be_revoked(self, site):
        client = site.signed_in()
        site.issuer.on("revoke", lambda _: Response(503))
        with fails(Status.UNREACHABLE, "deleted here"):
            client.sign_out()
        with needs_sign_in():
            site.client().read(URI)

    def test_with_no_grant_there_is_nothing_to_do(self, server):
        server.client().sign_out()
        assert server.requests == []
