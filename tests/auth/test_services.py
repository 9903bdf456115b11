"""Client credentials: a service needs no call, no person and no store."""

import base64
import json
import time

import pytest
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, padding, rsa, utils

from support.abi import Grant, Status
from support.library import fails
from support.protected import URI, no_browser

ROBOT = {"grant": Grant.CLIENT_CREDENTIALS, "client_id": "ro:bot", "client_secret": "s3 cret:+é"}


@pytest.fixture(autouse=True)
def _registered(issuer):
    issuer.clients |= {"ro:bot": {"client_secret": ROBOT["client_secret"]}, "signer": {}}


def test_a_service_gets_its_tokens_by_itself(site_of_each_era):
    site, client = site_of_each_era, site_of_each_era.client(**ROBOT)
    for _ in range(2):
        assert client.read(URI).text == client.read(URI).text == "text"
        site.issuer.expire_access_tokens()
    asked = site.issuer.seen("client_credentials")
    assert [(each["resource"], each["scope"]) for each in asked] == [(site.server.url, "read")] * 2
    client.sign_in(no_browser)
    assert not site.store_dir.exists()


@pytest.mark.parametrize(("methods", "is_in_form"), [(None, False), (["client_secret_post"], True)])
def test_the_secret_goes_as_the_metadata_says(site, methods, is_in_form):
    site.issuer.metadata["token_endpoint_auth_methods_supported"] = methods
    site.client(**ROBOT).read(URI)
    request = site.issuer.requests[-1]
    assert ("client_secret" in request.params, "Authorization" not in request.headers) == (is_in_form, is_in_form)


def test_a_wrong_secret_is_nothing_that_signing_in_mends(site):
    with fails(Status.UNAUTHORIZED, "invalid_client") as error:
        site.client(**ROBOT | {"client_secret": "mistaken"}).read(URI)
    assert not error.needs_sign_in


def test_after_a_403_the_next_token_has_the_wider_scope(site):
    client = site.client(**ROBOT)
    site.scopes_needed["tools/call"] = "write"
    with fails(Status.UNAUTHORIZED) as error:
        client.call_tool("save")
    assert not error.needs_sign_in
    assert client.call_tool("save").text == "save"


def verify_ecdsa(digest):
    def verify(public, signature, message):
        halves = signature[: len(signature) // 2], signature[len(signature) // 2 :]
        public.verify(utils.encode_dss_signature(*map(int.from_bytes, halves)), message, ec.ECDSA(digest))

    return verify


KEYS = {
    "ES256": (lambda: ec.generate_private_key(ec.SECP256R1()), verify_ecdsa(hashes.SHA256())),
    "ES384": (lambda: ec.generate_private_key(ec.SECP384R1()), verify_ecdsa(hashes.SHA384())),
    "EdDSA": (ed25519.Ed25519PrivateKey.generate, lambda public, *signed: public.verify(*signed)),
    "RS256": (
        lambda: rsa.generate_private_key(65537, 2048),
        lambda public, *signed: public.verify(*signed, padding.PKCS1v15(), hashes.SHA256()),
    ),
}


def pem(key, form="PKCS8"):
    form = getattr(serialization.PrivateFormat, form)
    return key.private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption())


@pytest.mark.parametrize(
    ("algorithm", "form"),
    [(name, "PKCS8") for name in KEYS] + [(name, "TraditionalOpenSSL") for name in ("ES256", "RS256")],
)
def test_a_key_signs_a_jwt_for_the_issuer_alone(site, algorithm, form):
    generate, verify = KEYS[algorithm]
    key = generate()
    options = {"client_id": "signer", "private_key_pem": pem(key, form), "private_key_id": "key-1"}
    site.client(grant=Grant.CLIENT_CREDENTIALS, **options).read(URI)

    jwt = site.issuer.seen("client_credentials")[0]["client_assertion"]
    header, claims, signature = (base64.urlsafe_b64decode(part + "==") for part in jwt.split("."))
    verify(key.public_key(), signature, jwt.rpartition(".")[0].encode())
    assert json.loads(header) == {"alg": algorithm, "typ": "JWT", "kid": "key-1"}
    claims = json.loads(claims)
    assert (claims["iss"], claims["sub"], claims["aud"]) == ("signer", "signer", site.issuer.issuer)
    assert claims["iat"] <= time.time() < claims["exp"] and claims["jti"]


def test_a_key_of_another_kind_is_named_as_the_mistake(site):
    key = pem(ec.generate_private_key(ec.SECP521R1()))
    with fails(Status.INVALID, "private_key_pem must be"):
        site.client(grant=Grant.CLIENT_CREDENTIALS, client_id="signer", private_key_pem=key).read(URI)
