"""Loads the shared library: the wheel's own, or the one that MCP_LISTEN_LIBRARY names."""

import ctypes
import os
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent


def _path() -> str:
    if named := os.environ.get("MCP_LISTEN_LIBRARY"):
        return named
    for bundled in (*PACKAGE.glob("lib/libmcp_listen.*"), *PACKAGE.glob("bin/mcp_listen.dll")):
        return str(bundled)
    raise ImportError(f"{PACKAGE} holds no native library: install the wheel, or set MCP_LISTEN_LIBRARY to one")


lib = ctypes.CDLL(_path())
