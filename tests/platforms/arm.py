"""The archive for Linux on Arm, under QEMU. The server is a native program, which the emulated library starts."""

import os
import shlex
from pathlib import Path

import pytest

from support.programs import SPRINT, STRICT, assert_runs_the_sprint, run

PREFIX = Path(os.environ["INSTALLED"])
LINKS = {"shared": (f"-L{PREFIX}/lib", "-lmcp_listen"), "static": (PREFIX / "lib/libmcp_listen.a", "-lunwind")}


@pytest.fixture(scope="module", params=LINKS)
def sprint(request, tmp_path_factory):
    program = tmp_path_factory.mktemp(request.param) / "sprint"
    compiler = shlex.split(os.environ["PLATFORM_CC"])
    run(*compiler, *STRICT, SPRINT, f"-I{PREFIX}/include", *LINKS[request.param], "-o", program)
    return program


def test_the_sprint_runs(sprint, transport):
    assert_runs_the_sprint("qemu-aarch64", "-E", f"LD_LIBRARY_PATH={PREFIX}/lib", sprint, transport=transport)
