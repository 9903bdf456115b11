"""The header serves C and C++ as it is."""

import subprocess
import tomllib

import pytest

from support.abi import INCLUDE_DIR, LIBRARY, ROOT

PROGRAM = """
#include <mcp_listen.h>
#include <mcp_listen.h>
#include <stdio.h>

int main(void) {
  mcp_status status = mcp_shutdown(MCP_FOREVER);
  printf("%s %s", mcp_version(), mcp_status_name(status));
  return status != MCP_OK;
}
"""


@pytest.mark.parametrize("compiler", ["cc -x c -std=c99", "cc -x c -std=c2x", "c++ -x c++ -std=c++17"])
def test_a_program_compiles_without_a_warning_and_runs(compiler, tmp_path):
    strict = ["-Wall", "-Wextra", "-Wpedantic", "-Werror", f"-I{INCLUDE_DIR}"]
    link = [f"-L{LIBRARY.parent}", f"-Wl,-rpath,{LIBRARY.parent}", "-lmcp_listen", "-o", tmp_path / "program"]
    subprocess.run([*compiler.split(), *strict, "-", *link], input=PROGRAM, text=True, check=True)
    version = tomllib.loads((ROOT / "Cargo.toml").read_text())["package"]["version"]
    assert subprocess.check_output(tmp_path / "program", text=True) == f"{version} MCP_OK"
