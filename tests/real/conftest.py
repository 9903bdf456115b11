"""Fixtures for the tests against servers on the official SDKs."""

import contextlib

import pytest

from support.deployments import OverHttp, OverStdio


@pytest.fixture
def deploy(tmp_path):
    """Starts a server, given as "NAME MODE". The modes are stdio, http, or a flag of the server's, such as sse."""
    with contextlib.ExitStack() as stack:

        def start(description):
            name, mode = description.split()
            if mode == "stdio":
                return OverStdio(name, tmp_path)
            flags = [] if mode == "http" else [f"--{mode}"]
            return stack.enter_context(OverHttp(name, *flags))

        yield start


@pytest.fixture
def real(deploy, request):
    """The server that the test's `@against(...)` names."""
    return deploy(request.param)
