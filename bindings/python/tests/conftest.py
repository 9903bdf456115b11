"""Fixtures for the binding's tests. They run on the library in target/release, against servers on the official SDKs."""

import threading

import pytest

pytest.register_assert_rewrite("support")

from support import ROOT, servers  # noqa: E402
from support.waiting import PATIENCE_MS  # noqa: E402

# isort: split
# Importing `support` has told the binding where the library is.
import mcp_listen  # noqa: E402


@pytest.fixture(autouse=True)
def _nothing_outlives_a_test():
    yield
    mcp_listen.shutdown(PATIENCE_MS)


@pytest.fixture
def board():
    return mcp_listen.Client.stdio(servers.command("rust"))


@pytest.fixture
def pumped():
    return mcp_listen.Client.stdio(servers.command("rust"), callbacks=mcp_listen.Callbacks.PUMP)


@pytest.fixture(scope="session")
def mirror_command():
    return [ROOT / "target/cpp/mirror"]


@pytest.fixture(scope="session")
def mirror_url(mirror_command):
    with servers.HttpServer(*mirror_command) as server:
        yield server.url


@pytest.fixture
def mirror(mirror_url):
    return mcp_listen.Client.http(mirror_url)


@pytest.fixture
def reported(monkeypatch):
    """The exceptions that reach threading.excepthook."""
    errors = []
    monkeypatch.setattr(threading, "excepthook", lambda failure: errors.append(failure.exc_value))
    return errors
