"""Puts the native library, mcp-tail and the licences into the wheel, as a build hook of hatchling.

`make packages` names an installation and its platform. For `pip install` from the source, the library is built here.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

ROOT = Path(__file__).resolve().parents[1]


def install_from_source() -> Path:
    cargo = os.environ.get("CARGO", "cargo")
    if not shutil.which(cargo):
        sys.exit("Building mcp-listen from its source takes Rust, and cargo is not in PATH. A ready wheel needs none.")
    prefix = Path("target/wheel-prefix")
    shutil.rmtree(ROOT / prefix, ignore_errors=True)
    env = os.environ | {"CARGO_TARGET_DIR": str(ROOT / "target")}
    if sys.platform == "win32":
        # There is no make here, and MSVC has no getopt.h for mcp-tail.
        subprocess.run([cargo, "build", "--release", "--locked"], cwd=ROOT, env=env, check=True)
        (ROOT / prefix / "bin").mkdir(parents=True)
        shutil.copy(ROOT / "target/release/mcp_listen.dll", ROOT / prefix / "bin")
    else:
        subprocess.run(["make", "install", f"PREFIX={prefix}", "DESTDIR="], cwd=ROOT, env=env, check=True)
    return ROOT / prefix


class NativeFiles(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # That would import from the checkout, where the package has no library beside it.
        if version == "editable":
            sys.exit("mcp-listen has no editable install: set PYTHONPATH and MCP_LISTEN_LIBRARY instead.")
        prefix = Path(os.environ.get("WHEEL_PREFIX") or install_from_source())
        platform = os.environ.get("WHEEL_PLATFORM") or sysconfig.get_platform().replace("-", "_").replace(".", "_")
        # ctypes needs no particular Python, so one wheel serves a platform.
        build_data.update(tag=f"py3-none-{platform}", pure_python=False)
        # The folders are kept, because mcp-tail looks for the library in ../lib.
        for pattern in ("bin/*", "lib/libmcp_listen.so.*", "lib/libmcp_listen.*.dylib"):
            for file in prefix.glob(pattern):
                build_data["force_include"][str(file)] = f"mcp_listen/{file.relative_to(prefix).as_posix()}"
        for notice in prefix.glob("share/doc/mcp_listen/*"):
            if not notice.name.startswith("LICENSE-"):
                build_data["extra_metadata"][str(notice)] = notice.name
