"""What has gone wrong for the users of other MCP clients. Each test names the public report."""

import fcntl
import json
import socket
from urllib.parse import urlencode, urlsplit

import pytest

from support.abi import Status
from support.authorization_server import Response, refusal
from support.browser import Browser
from support.library import fails
from support.protected import URI, needs_sign_in, no_browser
from support.values import OFFLINE
from support.waiting import wait_until


def refresh(site, client):
    site.issuer.expire_access_tokens()
    assert client.read(URI).text == "text"


def changing(issuer, change):
    """A plan that alters the body of a well-behaved response."""
    return lambda request: Response(200, change(issuer.serve(request).body))


def test_clients_that_refresh_together_use_the_refresh_token_once(site):
    """anthropics/claude-code#84440"""
    clients = [site.signed_in() for _ in range(6)]
    for _ in range(5):
        site.issuer.expire_access_tokens()
        for read in [client.start.read(URI) for client in clients]:
            read.result()
    assert len(site.issuer.seen("refresh_token")) == 5


def test_an_authorization_server_that_cannot_be_reached_erases_nothing(site):
    """anthropics/claude-code#85149"""
    client = site.signed_in()
    saved = site.grant_file.read_bytes()
    site.issuer.expire_access_tokens()
    site.issuer.close()
    with fails(Status.UNREACHABLE, "could not be refreshed") as error:
        client.read(URI)
    assert not error.needs_sign_in
    assert site.grant_file.read_bytes() == saved


def test_a_refresh_that_gives_no_refresh_token_keeps_the_old_one(site):
    """modelcontextprotocol/rust-sdk#921"""
    site.issuer.rotates = False
    refresh(site, site.signed_in())
    refresh(site, site.client())


def test_a_401_before_the_token_expires_causes_one_refresh(site):
    """openai/codex#35006"""
    refresh(site, site.signed_in())
    assert len(site.issuer.seen("refresh_token")) == 1


def test_the_secret_of_a_registration_is_kept(site):
    """openai/codex#43216"""
    site.issuer.registers_with_secret = True
    site.signed_in()
    refresh(site, site.client())
    assert site.issuer.requests[-1].headers["Authorization"].startswith("Basic ")


def test_a_refresh_names_its_scope(site):
    """modelcontextprotocol/typescript-sdk#2718"""
    refresh(site, site.signed_in())
    assert site.issuer.seen("refresh_token")[0]["scope"] == "read"


def test_the_resource_goes_as_it_was_published(site):
    """anthropics/claude-code#52871"""
    site.metadata["resource"] = site.origin
    refresh(site, site.signed_in())
    kinds = "authorize", "authorization_code", "refresh_token"
    assert [site.issuer.seen(kind)[0]["resource"] for kind in kinds] == [site.origin] * 3


@pytest.mark.parametrize("resource", ["api://board", ""])
def test_the_host_may_replace_the_resource_or_leave_it_out(site, resource):
    """anthropics/claude-code#73460"""
    site.metadata["resource"] = "api://something-else"
    site.signed_in(resource=resource)
    assert site.issuer.seen("authorize")[0].get("resource") == (resource or None)


def test_pkce_that_is_not_advertised_needs_the_hosts_word(site):
    """modelcontextprotocol/typescript-sdk#832"""
    del site.issuer.metadata["code_challenge_methods_supported"]
    with fails(Status.PROTOCOL, "assume_pkce"):
        site.client().sign_in(no_browser)
    site.signed_in(assume_pkce=True)


def test_an_issuer_for_many_tenants_needs_the_hosts_word(site):
    """openai/codex#38973"""
    template = site.issuer.metadata["issuer"] = f"{site.issuer.origin}/{{tenantid}}/v2.0"
    with fails(Status.PROTOCOL, "metadata_issuer"):
        site.client().sign_in(no_browser)
    options = {"issuer": site.issuer.issuer, "metadata_issuer": template}
    site.signed_in(**options)
    refresh(site, site.client(**options))


def test_a_final_slash_is_tolerated_only_in_a_listed_issuer_without_a_path(site, new_issuer, browser):
    """github/copilot-cli#4606"""
    site.metadata["authorization_servers"] = [site.issuer.issuer + "/"]
    site.signed_in(no_store=True)

    site.issuer.on("authorize", lambda r: site.issuer.redirect(r, code="a", iss=site.issuer.issuer + "/"))
    with fails(Status.PROTOCOL, "iss"):
        site.client().sign_in(browser)

    site.metadata["authorization_servers"] = [new_issuer(path="/tenant").issuer + "/"]
    with fails(Status.PROTOCOL, "another issuer"):
        site.client().sign_in(no_browser)


def test_a_lasting_grant_can_be_asked_for_in_googles_way(site, browser):
    """punkpeye/mcp-remote#258. For Google's own address the library adds the two, as a unit test shows."""
    params = {"access_type": "offline", "prompt": "consent"}
    site.client(params=params).sign_in(browser)
    assert browser.asked.items() >= {**params, "scope": "read"}.items()


def test_the_hosts_parameters_go_with_each_request(site):
    """microsoft/vscode#274226"""
    audience = "https://board.test/a b&c=d"
    refresh(site, site.signed_in(params={"audience": audience}))
    kinds = "authorize", "authorization_code", "refresh_token"
    assert [site.issuer.seen(kind)[0]["audience"] for kind in kinds] == [audience] * 3


def test_json_is_asked_for_and_a_form_is_read_too(site):
    """modelcontextprotocol/python-sdk#1523"""
    site.issuer.on("authorization_code", changing(site.issuer, urlencode))
    site.signed_in()
    assert site.issuer.requests[-1].headers["Accept"] == "application/json"


def test_offline_access_is_asked_for_only_where_it_is_listed_and_allowed(site):
    """anthropics/claude-code#41610, evoila/meho#912"""
    site.signed_in(no_store=True)
    site.issuer.metadata["scopes_supported"] = ["read", "offline_access"]
    site.issuer.once("authorize", lambda request: site.issuer.redirect(request, error="invalid_scope"))
    site.signed_in()
    asked = [(each["scope"], each.get("prompt")) for each in site.issuer.seen("authorize")]
    assert asked == [("read", None), ("read offline_access", "consent"), ("read", None)]


def test_a_step_up_authorizes_again_and_does_not_refresh(site, browser):
    """modelcontextprotocol/typescript-sdk#2255"""
    client = site.signed_in()
    site.scopes_needed["tools/call"] = "write"
    with needs_sign_in():
        client.call_tool("save")
    client.sign_in(browser)
    client.call_tool("save")
    assert [grant.scope for grant in site.issuer.grants] == ["read", "read write"]
    assert site.issuer.seen("refresh_token") == []


def test_the_registered_port_is_used_again_or_else_registered_anew(site):
    """punkpeye/mcp-remote#72"""
    for _ in range(2):
        site.issuer.revoke_everything()
        site.signed_in()
    first, second = (asked["redirect_uri"] for asked in site.issuer.seen("authorize"))
    assert (first, len(site.issuer.seen("register"))) == (second, 1)

    site.issuer.revoke_everything()
    with socket.create_server(("127.0.0.1", urlsplit(first).port)):
        site.signed_in()
    assert len(site.issuer.seen("register")) == 2


def test_a_metadata_document_can_have_the_very_redirect_uri_that_it_lists(site, browser):
    """anthropics/claude-code#37767"""
    document = "https://app.test/client.json"
    site.issuer.metadata["client_id_metadata_document_supported"] = True
    site.issuer.clients[document] = {}
    site.client(client_metadata_url=document, no_store=True).sign_in(browser)
    chosen = urlsplit(browser.asked["redirect_uri"])
    assert (chosen.hostname, chosen.path) == ("127.0.0.1", "/callback")

    listed = f"http://localhost:{chosen.port}"
    site.issuer.clients[document] = {"redirect_uris": [listed]}
    site.signed_in(client_metadata_url=document, redirect_uri=listed)
    assert site.issuer.seen("register") == []


def test_a_registration_that_was_deleted_is_found_out_before_the_browser_opens(site, browser):
    """microsoft/vscode#254847, anthropics/claude-code#84614"""
    site.signed_in()
    site.issuer.expire_access_tokens()
    site.issuer.clients.clear()
    site.client().sign_in(browser)
    assert len(browser.opened) == 1
    assert list(site.issuer.clients) == [browser.asked["client_id"]]


def test_watches_that_lose_the_grant_only_report_it(site):
    """punkpeye/mcp-remote#149"""
    client = site.signed_in()
    watches = [client.watch(f"note://{number}", min_backoff_ms=10) for number in range(10)]
    for watch in watches:
        watch.until_synced()
    site.issuer.revoke_everything()
    site.server.restart()
    wait_until(lambda: len(site.refused) > len(watches))
    with needs_sign_in():
        client.read(URI)
    assert [watch.next() for watch in watches] == [OFFLINE] * len(watches)
    assert len(site.issuer.seen("authorize")) == len(site.issuer.seen("refresh_token")) == 1


def test_each_sign_in_has_a_state_and_a_verifier_of_its_own(site):
    """cursor/cursor#3576"""
    for _ in range(2):
        site.signed_in(no_store=True)
    values = [asked[name] for asked in site.issuer.seen("authorize") for name in ("state", "code_challenge")]
    assert len(set(values)) == 4
    assert {len(value) for value in values} == {43}


def test_a_redirect_that_never_reaches_this_machine_can_be_pasted(site):
    """openai/codex#8835"""
    client = site.client()
    client.sign_in(lambda url, _code: client.sign_in_redirect(Browser().redirect_of(url)))
    assert client.read(URI).text == "text"


def test_a_token_of_any_size_is_stored(site):
    """openai/codex#10353"""
    large = "x" * 200_000
    site.issuer.once("authorization_code", changing(site.issuer, lambda body: body | {"refresh_token": large}))
    site.issuer.on("refresh_token", refusal("temporarily_unavailable"))
    key = {"store_key": bytes(range(32))}
    site.signed_in(**key)
    site.issuer.expire_access_tokens()
    with fails(Status.UNREACHABLE):
        site.client(**key).read(URI)
    assert site.issuer.seen("refresh_token")[0]["refresh_token"] == large
    assert json.loads(site.grant_file.read_text())["protection"] == "key"


def test_a_store_that_hangs_holds_up_no_other_client(site, stdio_server):
    """openai/codex#31722"""
    client = site.signed_in()
    site.issuer.expire_access_tokens()
    with site.grant_file.with_suffix(".lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        patient = client.start.read(URI)
        with fails(Status.TIMEOUT):
            client.read(URI, timeout_ms=300)
        assert stdio_server.client().call_tool("unaffected").text == "unaffected"
        assert not patient.done()
    assert patient.result().text == "text"
