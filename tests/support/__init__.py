"""What the tests share."""

import os
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LIBRARY = ROOT / "target/release/libmcp_listen.so"

# The Python binding is used as it stands in the checkout, on the library that cargo has built.
sys.path.insert(0, str(ROOT / "bindings/python"))
os.environ["MCP_LISTEN_LIBRARY"] = str(LIBRARY)
# For bindings.header. Some programs that use this package have only tests/ on their path.
sys.path.append(str(ROOT))
