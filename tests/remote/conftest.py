"""Real servers behind real gateways."""

import contextlib
import os

import pytest

from real.conftest import deploy, real  # noqa: F401 (fixtures)
from support.certificates import Authority
from support.gateways import Nginx, Tinyproxy
from support.servers import HttpServer


@pytest.fixture(autouse=True)
def _no_settings_of_this_machine(monkeypatch):
    for name in list(os.environ):
        if name.upper().endswith("_PROXY") or name.startswith("SSL_CERT_"):
            monkeypatch.delenv(name)


@pytest.fixture
def stack():
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def ca(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("ca"))


@pytest.fixture
def other_ca(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("ca"))


@pytest.fixture
def replicas(stack):
    return [stack.enter_context(HttpServer("rust")) for _ in range(2)]


@pytest.fixture
def nginx(stack, tmp_path_factory, ca, replicas):
    """Starts nginx. By default it is before the two replicas, with a good certificate from `ca`."""

    def start(directives="", certificate=None, before=replicas, **settings):
        certificate = certificate or ca.issue("127.0.0.1", "localhost", "board.test")
        gateway = Nginx(tmp_path_factory.mktemp("nginx"), before, certificate, directives, **settings)
        return stack.enter_context(contextlib.closing(gateway))

    return start


@pytest.fixture
def tinyproxy(stack, tmp_path_factory):
    def start(directives=""):
        return stack.enter_context(contextlib.closing(Tinyproxy(tmp_path_factory.mktemp("tinyproxy"), directives)))

    return start
