"""The file that keeps a grant."""

import base64
import hashlib
import json
import os
import shutil
import stat
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from support.abi import ROOT, Status
from support.authorization_server import Grant
from support.browser import Browser, run_with_browser
from support.library import fails
from support.protected import URI, Protected, needs_sign_in, no_browser

KEY = {"store_key": bytes(range(32))}
SAMPLE = Path(__file__).with_name("grant-version-1.json")


def test_only_the_user_can_read_it(site):
    before = os.umask(0)
    try:
        site.signed_in()
    finally:
        os.umask(before)
    modes = {path.suffix: stat.S_IMODE(path.stat().st_mode) for path in [site.store_dir, *site.store_dir.iterdir()]}
    assert modes == {"": 0o700, ".json": 0o600, ".lock": 0o600}


@pytest.mark.parametrize("protection", ["none", "key"])
def test_a_file_of_version_1_is_read(site, protection):
    """The sample, its name and its encryption are what a release has written. They must never change."""
    sample = SAMPLE.read_text().replace("https://board.test", site.origin)
    stored = json.loads(sample.replace("https://auth.test", site.issuer.origin))
    if protection == "key":
        nonce, cipher = os.urandom(12), AESGCM(hashlib.sha256(KEY["store_key"]).digest())
        sealed = nonce + cipher.encrypt(nonce, json.dumps(stored["contents"]).encode(), None)
        stored |= {"protection": "key", "contents": base64.b64encode(sealed).decode()}
    site.store_dir.mkdir()
    name = f"127_0_0_1-{hashlib.sha256(site.server.url.encode()).hexdigest()[:16]}.json"
    (site.store_dir / name).write_text(json.dumps(stored))

    site.issuer.clients["sample-client"] = {"client_secret": "sample-secret"}
    site.issuer.add_grant(Grant("sample-client", "read", "sample-refresh-token"))
    assert site.client(**KEY if protection == "key" else {}).read(URI).text == "text"
    assert site.refused == []
    (asked,) = site.issuer.seen("refresh_token")
    assert (asked["scope"], asked["resource"]) == ("read", site.server.url)


def test_a_kill_in_the_middle_of_a_save_leaves_nothing_in_the_way(site):
    site.signed_in()
    site.grant_file.with_suffix(".new").write_text('{"version": 1, "prot')
    site.issuer.expire_access_tokens()
    assert site.client().read(URI).text == "text"
    assert sorted(path.suffix for path in site.store_dir.iterdir()) == [".json", ".lock"]


SPOILERS = {
    "is damaged": lambda text: text[: len(text) // 2],
    "is damaged;": lambda text: text.replace('"issued_at_ms"', '"other"'),
    "later version": lambda _: '{"version": 2, "anything": []}',
    "another server": lambda text: text.replace('/mcp"', '/other"'),
}


@pytest.mark.parametrize("words", SPOILERS)
def test_a_file_that_cannot_be_used_is_named_and_left_until_a_sign_out(site, words):
    site.signed_in()
    path = site.grant_file
    path.write_text(spoiled := SPOILERS[words](path.read_text()))
    client = site.client()
    for attempt in (lambda: client.read(URI), lambda: client.sign_in(no_browser)):
        with fails(Status.UNAUTHORIZED, str(path), words) as error:
            attempt()
        assert not error.needs_sign_in
        assert not any(secret in error.message for secret in site.issuer.issued)
    assert path.read_text() == spoiled

    client.sign_out()
    assert not path.exists()
    client.sign_in(Browser())
    assert client.read(URI).text == "text"


def test_the_hosts_key_encrypts_it(site):
    site.signed_in(**KEY)
    text = site.grant_file.read_text()
    sealed = base64.b64decode(json.loads(text)["contents"])
    assert not any(secret in text or secret.encode() in sealed for secret in site.issuer.issued)
    assert site.client(**KEY).read(URI).text == "text"
    with fails(Status.UNAUTHORIZED, "store_key is not set"):
        site.client().read(URI)
    with fails(Status.UNAUTHORIZED, "another key"):
        site.client(store_key=bytes(32)).read(URI)


def test_the_hosts_secret_is_not_written(site):
    site.issuer.clients["game"] = {"client_secret": "the-hosts-secret"}
    site.signed_in(client_id="game", client_secret="the-hosts-secret")
    assert "the-hosts-secret" not in site.grant_file.read_text()


def test_with_no_store_the_grant_lasts_as_long_as_the_client(site, state_folder):
    client = site.signed_in(no_store=True)
    site.issuer.expire_access_tokens()
    assert client.read(URI).text == "text"
    with needs_sign_in():
        site.client(no_store=True).read(URI)
    client.sign_out()
    assert site.issuer.grants[0].is_revoked
    assert not state_folder.exists()


def test_a_store_that_cannot_be_written_fails_before_the_browser_opens(site):
    site.store_dir.write_text("a file, and no folder")
    with fails(Status.UNAUTHORIZED, str(site.store_dir)):
        site.client().sign_in(no_browser)


def test_each_server_has_its_own_grant(site, scripted):
    site.signed_in()
    other = Protected(scripted("http"), site.issuer, site.store_dir)
    with needs_sign_in():
        other.client().read(URI)
    assert set(other.refused) == {None}


def test_a_grant_of_another_client_id_is_not_used(site):
    site.signed_in()
    with needs_sign_in():
        site.client(client_id="game").read(URI)


def test_hosts_of_different_names_share_nothing(site, state_folder):
    site.server.client(name="../My Game").sign_in(Browser())
    assert site.server.client(name="../My Game").read(URI).text == "text"
    for other in ("../my game", None):
        with needs_sign_in():
            site.server.client(name=other).read(URI)
    assert len(list(state_folder.glob("mcp-listen/___my_game-*/*.json"))) == 1


def test_programs_without_a_name_go_by_their_path(site, tmp_path):
    site.server.resources["board://sprint"] = "the board"
    for folder in ("one", "two"):
        (tmp_path / folder).mkdir()
        shutil.copy(ROOT / "target/examples/sign-in", tmp_path / folder)
    runs = [run_with_browser(tmp_path / folder / "sign-in", site.server.url) for folder in ("one", "two", "one")]
    assert [len(browser.opened) for browser, _ in runs] == [1, 1, 0]
