"""The whole life of a grant, against Keycloak. `make test-keycloak` runs it."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from support import servers
from support.abi import Grant
from support.browser import Browser
from support.grant_life import LIFETIME_S, live_a_whole_life, read_board
from support.library import Client

HOME = Path(os.environ["KEYCLOAK"])


def realm(server_url):
    """Keycloak has no `resource` parameter, so a scope of the MCP server's puts that server in the audience."""
    audience = {"name": "audience", "protocol": "openid-connect", "protocolMapper": "oidc-audience-mapper"}
    audience["config"] = {"included.custom.audience": server_url, "access.token.claim": "true"}
    user = {"enabled": True, "username": "ada", "email": "ada@example.com", "firstName": "Ada", "lastName": "L"}
    public = {"publicClient": True, "redirectUris": ["http://127.0.0.1/callback"]}
    public["attributes"] = {"oauth2.device.authorization.grant.enabled": "true"}
    trusted = {"trusted-hosts": ["127.0.0.1"], "host-sending-registration-request-must-match": ["true"]}
    policy = {"name": "Trusted Hosts", "providerId": "trusted-hosts", "subType": "anonymous"}
    return {
        "realm": "mcp",
        "enabled": True,
        "sslRequired": "none",
        "accessTokenLifespan": LIFETIME_S,
        "revokeRefreshToken": True,
        "refreshTokenMaxReuse": 0,
        "users": [user | {"realmRoles": ["offline_access"], "credentials": [{"type": "password", "value": "pw"}]}],
        "clientScopes": [{"name": "mcp:read", "protocol": "openid-connect", "protocolMappers": [audience]}],
        "defaultOptionalClientScopes": ["mcp:read", "offline_access"],
        "clients": [
            public | {"clientId": "game"},
            public | {"clientId": "online-only", "defaultClientScopes": [], "optionalClientScopes": ["mcp:read"]},
        ],
        "components": {
            "org.keycloak.services.clientregistration.policy.ClientRegistrationPolicy": [
                policy | {"config": trusted | {"client-uris-must-match": ["true"]}}
            ]
        },
    }


@contextlib.contextmanager
def keycloak(port, server_url):
    shutil.rmtree(HOME / "data", ignore_errors=True)
    (HOME / "data/import").mkdir(parents=True)
    (HOME / "data/import/mcp-realm.json").write_text(json.dumps(realm(server_url)))
    # By default it listens on every interface.
    flags = ["--http-host=127.0.0.1", "--http-management-host=127.0.0.1", f"--http-port={port}", "--cache=local"]
    command = ["bash", HOME / "bin/kc.sh", "start-dev", "--import-realm", *flags]
    env = os.environ | {"JAVA_OPTS_APPEND": "-XX:TieredStopAtLevel=1"}
    with (HOME / "output.log").open("w+") as log:
        process = subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=log, text=True, process_group=0)
        try:
            lines = []
            for line in process.stdout:
                lines.append(line)
                if "Listening on" in line:
                    break
            assert "Listening on" in lines[-1], "".join(lines)
            yield
        finally:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


@pytest.fixture(scope="module")
def url():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    issuer = f"http://127.0.0.1:{port}/realms/mcp"
    with (
        servers.HttpServer("oauth", "--issuer", issuer, f"{issuer}/protocol/openid-connect/certs") as server,
        keycloak(port, server.url),
    ):
        yield server.url


@pytest.mark.parametrize("client_id", [None, "game"], ids=["registered dynamically", "registered beforehand"])
def test_a_whole_life(url, tmp_path, client_id):
    live_a_whole_life(url, tmp_path, client_id=client_id)


def test_a_client_that_may_not_have_offline_access_signs_in_without(url):
    client, browser = Client.http(url, oauth={"client_id": "online-only"}), Browser()
    client.sign_in(browser)
    assert (len(browser.opened), browser.asked["scope"]) == (2, "mcp:read")
    read_board(client)


def test_the_device_grant(url):
    client = Client.http(url, oauth={"client_id": "game", "grant": Grant.DEVICE})
    client.sign_in(Browser())
    read_board(client)
