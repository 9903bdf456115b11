"""Fixtures for signing in to scripted servers."""

import contextlib

import pytest

from support.authorization_server import AuthorizationServer
from support.browser import Browser
from support.protected import Protected


@pytest.fixture
def new_issuer():
    with contextlib.ExitStack() as stack:
        yield lambda **how: stack.enter_context(contextlib.closing(AuthorizationServer(**how)))


@pytest.fixture
def issuer(new_issuer):
    return new_issuer()


@pytest.fixture
def site(http_server, issuer, tmp_path):
    return Protected(http_server, issuer, tmp_path / "grants")


@pytest.fixture(params=["2026-07-28", "2025-11-25"])
def site_of_each_era(request, scripted, issuer, tmp_path):
    return Protected(scripted("http", revision=request.param), issuer, tmp_path / "grants")


@pytest.fixture
def browser():
    return Browser()
