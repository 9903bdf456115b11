"""The host's options for signing in, a config file's, and tokens of the host's own, which take precedence."""

import json
import socket

import pytest

from support.abi import Grant, Status
from support.authorization_server import Response, refusal
from support.browser import Browser
from support.library import Client, fails
from support.protected import URI, needs_sign_in, no_browser
from support.values import OFFLINE, resynced
from support.waiting import Pending

MISTAKES = {
    "needs a client_id": {"client_secret": "a-secret"},
    "are both set": {"client_id": "a", "client_secret": "a-secret", "private_key_pem": "a-secret"},
    "holds no unencrypted private key": {"client_id": "a", "private_key_pem": "a-secret"},
    "client credentials need": {"grant": Grant.CLIENT_CREDENTIALS, "client_id": "a"},
    "no mcp_oauth_grant": {"grant": 3},
    "https URL with a path": {"client_metadata_url": "https://app.test"},
    "issuer is not a URL": {"issuer": "auth.test"},
    "needs an issuer": {"metadata_issuer": "https://auth.test"},
    "redirect URI must be": {"redirect_uri": "http://app.test/callback"},
    "at least 16 bytes": {"store_key": b"a-secret"},
    "no_store is set beside": {"no_store": True, "store_dir": "grants"},
    "`state` is set by the library": {"params": {"state": "fixed"}},
}


@pytest.mark.parametrize("words", MISTAKES)
def test_a_mistake_fails_the_opening(http_server, words):
    with fails(Status.INVALID, words) as error:
        http_server.client(oauth=MISTAKES[words])
    assert "a-secret" not in error.message


@pytest.mark.parametrize(
    ("hosts", "challenged", "listed", "asked"),
    [
        ("mine", "read", ["all"], "mine"),
        (None, "read", ["all"], "read"),
        (None, "", ["a", "b"], "a b"),
        (None, "", [], None),
    ],
)
def test_the_scope_is_the_hosts_or_the_challenges_or_the_listed(site, browser, hosts, challenged, listed, asked):
    site.challenge += f', scope="{challenged}"'
    site.metadata["scopes_supported"] = listed
    site.client(scopes=hosts).sign_in(browser)
    assert browser.asked.get("scope") == asked


class TestRegistering:
    def test_a_metadata_document_gives_way_where_it_is_not_supported(self, site):
        site.signed_in(client_metadata_url="https://app.test/client.json")
        assert len(site.issuer.seen("register")) == 1

    def test_a_server_that_insists_on_a_secret_is_asked_for_one(self, site):
        site.issuer.metadata["token_endpoint_auth_methods_supported"] = ["client_secret_basic"]
        site.issuer.once("register", refusal("invalid_client_metadata"))
        site.issuer.registers_with_secret = True
        site.signed_in()
        methods = [asked["token_endpoint_auth_method"] for asked in site.issuer.seen("register")]
        assert methods == ["none", "client_secret_basic"]

    def test_where_it_cannot_be_done_the_error_says_what_to_do(self, site):
        site.issuer.on("register", lambda _: Response(403))
        with fails(Status.UNAUTHORIZED, "HTTP 403", "set client_id"):
            site.client().sign_in(no_browser)
        del site.issuer.metadata["registration_endpoint"]
        with fails(Status.UNAUTHORIZED, "no dynamic registration", "set client_id"):
            site.client().sign_in(no_browser)


class TestAConfigFile:
    @pytest.fixture
    def open_entry(self, site, tmp_path):
        site.issuer.clients["from-file"] = {"client_secret": "the-files-secret"}

        def open_entry(entry, **oauth):
            path = tmp_path / "mcp.json"
            path.write_text(json.dumps({"mcpServers": {"board": {"url": site.server.url, **entry}}}))
            return Client.config(path, oauth=oauth)

        return open_entry

    def test_its_client_scopes_and_port_are_used(self, site, open_entry, browser):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        oauth = {"clientId": "from-file", "clientSecret": "the-files-secret", "callbackPort": port}
        client = open_entry({"oauth": oauth | {"scopes": ["a", "b"], "audiences": ["board"]}})
        client.sign_in(browser)
        expected = {"scope": "a b", "audience": "board", "redirect_uri": f"http://localhost:{port}/callback"}
        assert browser.asked.items() >= expected.items()
        assert client.read(URI).text == "text"

    def test_cursors_auth_key_serves_a_service_too(self, open_entry):
        auth = {"CLIENT_ID": "from-file", "CLIENT_SECRET": "the-files-secret"}
        assert open_entry({"auth": auth}, grant=Grant.CLIENT_CREDENTIALS).read(URI).text == "text"

    @pytest.mark.parametrize("names", [["authServerMetadataUrl"], ["authorizationUrl", "tokenUrl", "registrationUrl"]])
    def test_its_urls_take_the_place_of_discovery(self, site, open_entry, browser, names):
        paths = {"authorizationUrl": "/authorize", "tokenUrl": "/token", "registrationUrl": "/register"}
        site.metadata, site.challenge = None, "Bearer"
        urls = {name: site.issuer.origin + paths.get(name, site.issuer.metadata_path) for name in names}
        client = open_entry({"oauth": urls})
        client.sign_in(browser)
        assert client.read(URI).text == "text"

    def test_it_cannot_direct_the_hosts_secret_elsewhere(self, site, open_entry, new_issuer, browser):
        other = new_issuer()
        site.issuer.clients["game"] = {"client_secret": "the-hosts-secret"}
        urls = {"authorizationUrl": f"{other.origin}/authorize", "tokenUrl": f"{other.origin}/token"}
        open_entry({"oauth": urls}, client_id="game", client_secret="the-hosts-secret").sign_in(browser)
        assert other.connections == 0

    @pytest.mark.parametrize(
        ("oauth", "words"),
        [
            (False, "turns signing in off"),
            ({"callbackPort": "many"}, "port"),
            ({"redirectUri": "app:/"}, "redirect URI"),
        ],
    )
    def test_what_keeps_it_from_signing_in_is_told_when_a_token_is_wanted(self, open_entry, oauth, words):
        client = open_entry({"oauth": oauth})
        for attempt in (lambda: client.read(URI), lambda: client.sign_in(no_browser)):
            with fails(Status.UNAUTHORIZED, words) as error:
                attempt()
            assert not error.needs_sign_in


class TestTheHostsOwnToken:
    @pytest.fixture
    def token(self, site):
        site.signed_in(no_store=True)
        return next(secret for secret in site.issuer.issued if secret.startswith("access-"))

    @pytest.mark.parametrize(
        "options", [{"headers": {"Authorization": "Bearer its-own"}}, {"on_token": lambda _, r: r.send("its-own")}]
    )
    def test_it_takes_precedence_over_a_stored_grant(self, site, options):
        site.signed_in()
        site.refused.clear()
        client = site.client(dict(options))
        with fails(Status.UNAUTHORIZED) as error:
            client.read(URI)
        assert not error.needs_sign_in
        with fails(Status.UNAUTHORIZED, "takes precedence"):
            client.sign_in(no_browser)
        assert set(site.refused) == {"Bearer its-own"}

    def test_a_403_gives_its_challenge_and_the_host_can_replace_the_token(self, site, token):
        tokens, site.scopes_needed["tools/call"] = [token], "write"
        client = site.client({"on_token": lambda _, reply: reply.send(tokens[-1])})
        with fails(Status.UNAUTHORIZED) as error:
            client.call_tool("save")
        assert (error.challenge, error.needs_sign_in) == ('Bearer error="insufficient_scope", scope="write"', False)

        site.signed_in(scopes="write", no_store=True)
        tokens.append(site.issuer.issued[-2])
        client.set_token(None)
        assert client.call_tool("save").text == "save"

    def test_it_can_be_set_without_a_callback_which_wakes_the_watches(self, site, token):
        site.server.ttl_ms = 600_000
        client = site.client()
        watch = client.watch(URI, min_backoff_ms=600_000, max_backoff_ms=600_000)
        assert watch.next() == OFFLINE
        client.set_token(token)
        assert resynced(URI) in watch.until_synced()
        assert client.read(URI).text == "text"

        client.set_token(None)
        with needs_sign_in():
            client.read(URI)
        client.sign_in(Browser())

    def test_setting_it_answers_an_open_question(self, site, token):
        asked = Pending()
        client = site.client({"on_token": lambda _, reply: asked.set_result(reply)})
        read = client.start.read(URI)
        asked.result()
        client.set_token(token)
        assert read.result().text == "text"

    def test_one_with_a_line_break_is_refused(self, site):
        with fails(Status.INVALID, "line break"):
            site.client().set_token("a\r\nX-Other: 1")
