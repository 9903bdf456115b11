"""The whole life of a grant, against oidc-provider and FastMCP. `make test-auth-servers` runs it."""

import base64
import json

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from support import servers
from support.abi import Grant
from support.browser import Browser
from support.grant_life import LIFETIME_S, live_a_whole_life, read_board
from support.library import Client


@pytest.fixture(scope="module")
def key():
    return rsa.generate_private_key(65537, 2048)


@pytest.fixture(scope="module")
def oidc_provider(key):
    """An MCP server on the Python SDK that takes oidc-provider's tokens."""
    modulus = base64.urlsafe_b64encode(key.public_key().public_numbers().n.to_bytes(256)).decode().rstrip("=")
    jwk = json.dumps({"kty": "RSA", "e": "AQAB", "n": modulus})
    with (
        servers.HttpServer("oidc-provider", "--lifetime", str(LIFETIME_S), "--signer-jwk", jwk) as issuer,
        servers.HttpServer("oauth", "--issuer", issuer.url, f"{issuer.url}/jwks") as server,
    ):
        yield server


def test_a_whole_life_with_oidc_provider(oidc_provider, tmp_path):
    live_a_whole_life(oidc_provider.url, tmp_path)


def test_a_whole_life_with_fastmcp(tmp_path):
    with servers.HttpServer("oauth-fastmcp", "--lifetime", str(LIFETIME_S)) as server:
        live_a_whole_life(server.url, tmp_path)


def test_the_device_grant_with_oidc_provider(oidc_provider):
    client, browser = Client.http(oidc_provider.url, oauth={"grant": Grant.DEVICE}), Browser()
    client.sign_in(browser)
    assert browser.user_codes == [browser.asked["user_code"]]
    read_board(client)


def test_client_credentials_with_oidc_provider(oidc_provider, key):
    pem = key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    for proof in (
        {"client_id": "robot", "client_secret": "s3 cret:+"},
        {"client_id": "signer", "private_key_pem": pem},
    ):
        read_board(Client.http(oidc_provider.url, oauth={"grant": Grant.CLIENT_CREDENTIALS, **proof}))
