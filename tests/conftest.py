"""Fixtures for all tests of the C ABI."""

import contextlib

import pytest

pytest.register_assert_rewrite("support")

from support import library  # noqa: E402
from support.scripted import ScriptedServer  # noqa: E402


@pytest.fixture(autouse=True)
def _nothing_outlives_a_test():
    yield
    library.shut_down()


@pytest.fixture(autouse=True)
def state_folder(tmp_path, monkeypatch):
    """No test reads or writes the user's own grants."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    return tmp_path / "state"


@pytest.fixture
def scripted():
    """Makes scripted servers: `scripted("http", revision="2025-06-18")`."""
    with contextlib.ExitStack() as stack:
        yield lambda *args, **kwargs: stack.enter_context(contextlib.closing(ScriptedServer(*args, **kwargs)))


@pytest.fixture(params=["http", "stdio"])
def transport(request):
    return request.param


@pytest.fixture
def server(scripted, transport):
    """A scripted server, once over each transport."""
    return scripted(transport)


@pytest.fixture
def client(server):
    return server.client()


@pytest.fixture
def http_server(scripted):
    return scripted("http")


@pytest.fixture
def stdio_server(scripted):
    return scripted("stdio")
