"""Where a server's metadata can lead, and where secrets go. Every address here is a server of the test's own.

src/transport/http/oauth/address.rs has the tests of the other zones, as a pure function.
"""

import json
import ssl
import subprocess
from pathlib import Path

import pytest

from support.abi import ROOT, Grant, LogLevel, Status
from support.authorization_server import Response, refusal
from support.browser import Browser
from support.certificates import Authority
from support.gateways import installed
from support.library import Client, fails
from support.protected import METADATA_PATH, URI, needs_sign_in, no_browser
from support.waiting import PATIENCE_S, wait_until

GAME = {"client_id": "game", "client_secret": "the-hosts-secret"}


class TestAServerThatIsNotOnLoopback:
    """Its name is `board.test`, and the scripted server plays both it and the proxy in front of it."""

    URL = "http://board.test/mcp"

    @pytest.fixture(autouse=True)
    def _behind_a_proxy(self, site, monkeypatch):
        for name in ("all_proxy", "https_proxy", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
            monkeypatch.delenv(name.upper(), raising=False)
        monkeypatch.setenv("http_proxy", site.origin)

    @pytest.mark.parametrize("base", ["http://127.0.0.1", "https://127.0.0.1", "https://localhost", "https://127.1"])
    def test_its_challenge_cannot_lead_to_loopback(self, site, base):
        site.challenge = f'Bearer resource_metadata="{base}:{site.issuer.port}/metadata"'
        with fails(Status.PROTOCOL, "was not"):
            Client.http(self.URL).sign_in(no_browser)
        assert site.issuer.connections == 0

    def test_nor_can_a_name_that_resolves_there(self, site, monkeypatch, tmp_path):
        (tmp_path / "hosts").write_text("127.0.0.1 auth.test\n")
        resolver = installed("nss_wrapper", next(Path("/usr/lib").glob("*/libnss_wrapper.so"), None))
        monkeypatch.setenv("NSS_WRAPPER_HOSTS", str(tmp_path / "hosts"))
        monkeypatch.setenv("LD_PRELOAD", str(resolver))
        site.challenge = f'Bearer resource_metadata="https://auth.test:{site.issuer.port}/metadata"'
        command = [ROOT / "target/examples/sign-in", self.URL]
        done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_S)
        assert "auth.test, which was not contacted: it is a private address" in done.stderr
        assert site.issuer.connections == 0

    def test_the_host_may_allow_it(self, site):
        site.challenge = f'Bearer resource_metadata="{site.origin}{METADATA_PATH}"'
        site.metadata["resource"] = self.URL
        client = Client.http(self.URL, oauth={"allow_private_addresses": True})
        client.sign_in(Browser())
        assert client.read(URI).text == "text"

    def test_its_own_metadata_is_not_fetched_without_tls(self, site):
        site.challenge = "Bearer"
        with fails(Status.PROTOCOL, "needs https"):
            Client.http(self.URL).sign_in(no_browser)
        assert "GET" not in site.server.methods


@pytest.mark.parametrize("url", ["http://auth.test/authorize", "file:///authorize", "javascript:void(0)", "--flag"])
def test_the_host_is_given_only_a_url_that_is_https_or_on_loopback(site, url):
    site.issuer.metadata["authorization_endpoint"] = url
    with fails(Status.PROTOCOL, "authorization endpoint"):
        site.client().sign_in(no_browser)
    site.issuer.on("device", lambda _: Response(200, {"device_code": "a", "user_code": "b", "verification_uri": url}))
    with fails(Status.PROTOCOL, "verification URI"):
        site.client(grant=Grant.DEVICE).sign_in(no_browser)


def test_a_user_code_cannot_steer_a_terminal(site):
    serve = site.issuer.serve
    site.issuer.on("device", lambda request: Response(200, serve(request).body | {"user_code": "\x1b[2J"}))
    with fails(Status.PROTOCOL, "user_code"):
        site.client(grant=Grant.DEVICE).sign_in(no_browser)


def test_an_authorization_server_over_tls_is_verified(site, new_issuer, tmp_path):
    ca, context = Authority(tmp_path), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(ca.issue("127.0.0.1"))
    site.issuer = new_issuer(tls=context)
    site.metadata["authorization_servers"] = [site.issuer.issuer]
    with fails(Status.UNREACHABLE, "not trusted"):
        site.client().sign_in(no_browser)
    client = site.client({"ca_file": ca.file})
    client.sign_in(Browser(ca.file))
    assert client.read(URI).text == "text"


class TestFetching:
    METADATA = "oauth-authorization-server"

    def test_a_redirect_of_metadata_is_followed_and_checked(self, site):
        site.issuer.on("moved", lambda _: Response(200, site.issuer.metadata))
        site.issuer.on(self.METADATA, lambda _: Response(301, headers={"Location": "/moved"}))
        site.signed_in(no_store=True)
        with_user = site.issuer.origin.replace("://", "://user@") + "/moved"
        site.issuer.on(self.METADATA, lambda _: Response(301, headers={"Location": with_user}))
        with fails(Status.PROTOCOL, "was not used"):
            site.client().sign_in(no_browser)

    def test_redirects_are_bounded(self, site):
        site.issuer.on(self.METADATA, lambda request: Response(302, headers={"Location": request.path}))
        with fails(Status.LIMIT, "redirects"):
            site.client().sign_in(no_browser)

    def test_a_document_is_bounded(self, site):
        site.issuer.metadata["padding"] = "x" * 2**20
        with fails(Status.LIMIT, "bytes"):
            site.client().sign_in(no_browser)

    def test_an_outage_is_not_taken_for_a_server_without_metadata(self, site):
        site.challenge = "Bearer"
        site.server.on("GET", lambda request: request.respond(503))
        with fails(Status.UNREACHABLE, "resource metadata"):
            site.client().sign_in(no_browser)
        assert len(site.server.seen("GET")) == 1

    @pytest.mark.parametrize("resource", ["/other", "/mc", "/mcp/below", "/mcp?tenant=other", "0/mcp"])
    def test_metadata_for_another_resource_is_refused(self, site, resource):
        site.metadata["resource"] = site.origin + resource
        with fails(Status.PROTOCOL, "not this server"):
            site.client().sign_in(no_browser)
        assert site.issuer.requests == []


class TestMixUp:
    @pytest.mark.parametrize("iss", [None, "https://other.test"])
    def test_a_response_with_the_wrong_issuer_is_neither_redeemed_nor_shown(self, site, browser, iss):
        for params in ({"code": "a-code"}, {"error": "call_this_number"}):
            site.issuer.once("authorize", lambda r, params=params: site.issuer.redirect(r, iss=iss, **params))
            with fails(Status.PROTOCOL, "iss") as error:
                site.client().sign_in(browser)
            assert "call_this_number" not in error.message + browser.page
        assert site.issuer.seen("authorization_code") == []

    def test_without_iss_each_issuer_has_a_redirect_path_of_its_own(self, site, browser):
        del site.issuer.metadata["authorization_response_iss_parameter_supported"]
        site.signed_in(no_store=True)
        with fails(Status.PROTOCOL, "another redirect URI"):
            site.client().sign_in(lambda url, _: browser(browser.redirect_of(url).replace("/callback/", "/callback/0")))


class TestSecrets:
    def test_the_hosts_headers_and_the_token_stay_with_the_server(self, site):
        client = site.signed_in({"headers": {"X-Gateway-Key": "for-the-server"}})
        site.issuer.expire_access_tokens()
        client.read(URI)
        client.sign_out()
        assert {request.headers["X-Gateway-Key"] for request in site.server.requests} == {"for-the-server"}
        assert not any(r.headers["X-Gateway-Key"] or r.headers["Authorization"] for r in site.issuer.requests)
        sent = "".join(f"{request.path} {request.headers} {request.body}" for request in site.server.requests)
        assert {secret.split("-")[0] for secret in site.issuer.issued if secret in sent} == {"access"}

    def test_a_token_request_follows_no_redirect(self, site, new_issuer, browser):
        other = new_issuer()
        site.issuer.on("authorization_code", lambda _: Response(307, headers={"Location": f"{other.origin}/token"}))
        with fails(Status.UNAUTHORIZED, "not followed"):
            site.client().sign_in(browser)
        assert other.connections == 0

    def test_a_new_authorization_server_gets_nothing_of_the_old_one(self, site, new_issuer, browser):
        site.issuer.registers_with_secret = True
        client, old = site.signed_in(), site.issuer
        site.issuer = new_issuer()
        site.metadata["authorization_servers"] = [site.issuer.issuer]
        with needs_sign_in():
            client.read(URI)
        client.sign_in(browser)
        assert client.read(URI).text == "text"
        sent = "".join(f"{request.headers} {request.params}" for request in site.issuer.requests)
        assert not any(secret in sent for secret in [*old.issued, *old.clients])

    @pytest.mark.parametrize("grant", [Grant.CODE, Grant.CLIENT_CREDENTIALS])
    def test_the_hosts_secret_stays_with_its_first_issuer(self, site, new_issuer, grant):
        site.issuer.clients["game"] = GAME
        client = site.signed_in(grant=grant, **GAME)
        site.issuer = new_issuer()
        site.metadata["authorization_servers"] = [site.issuer.issuer]
        with fails(Status.UNAUTHORIZED, "client_id belongs to"):
            client.sign_in(no_browser)
        assert [request.kind for request in site.issuer.requests] == ["oauth-authorization-server"]

    def test_the_issuer_option_chooses_among_those_listed_and_allows_no_other(self, site, new_issuer):
        other = new_issuer()
        site.issuer.clients["game"] = GAME
        site.metadata["authorization_servers"] = [other.issuer, site.issuer.issuer]
        site.signed_in(issuer=site.issuer.issuer, no_store=True, **GAME)
        site.metadata["authorization_servers"] = [other.issuer]
        with fails(Status.UNAUTHORIZED, "`issuer`"):
            site.client(issuer=site.issuer.issuer, **GAME).sign_in(no_browser)
        assert other.connections == 0

    @pytest.mark.parametrize("kind", ["authorization_code", "refresh_token", "revoke"])
    def test_none_shows_in_an_error_or_the_log(self, site, browser, kind):
        def echo(request):
            secret_params = ("code", "code_verifier", "refresh_token", "token")
            secrets.extend(value for name, value in request.params.items() if name in secret_params)
            secrets.extend([request.headers["Authorization"].split()[1], GAME["client_secret"]])
            return refusal("invalid_request", "got " + json.dumps(secrets))(request)

        log, secrets = [], []
        site.issuer.clients["game"] = GAME
        site.issuer.on(kind, echo)
        client = site.client({"on_log": lambda _, line: log.append(line), "log_level": LogLevel.DEBUG}, **GAME)
        with fails(Status.UNAUTHORIZED, "got", "[hidden]") as error:
            client.sign_in(browser)
            site.issuer.expire_access_tokens()
            client.read(URI)
            client.sign_out()
        wait_until(lambda: any("HTTP 400" in line for line in log))
        shown = "\n".join([error.message, *log])
        assert [secret for secret in secrets + site.issuer.issued if secret[:12] in shown] == []
