"""The `mcp-tail` command, which runs the program of that name in the wheel."""

import os
import signal
import subprocess
import sys

from ._library import PACKAGE


def main() -> None:
    program = PACKAGE / "bin" / ("mcp-tail.exe" if sys.platform == "win32" else "mcp-tail")
    if not program.is_file():
        sys.exit("mcp-tail is not part of a build from source on Windows; the wheel from `make packages` has it")
    if sys.platform == "win32":
        # Windows cannot replace a process. The console sends Ctrl-C to both, and it is for mcp-tail to act on.
        signal.signal(signal.SIGINT, lambda *_: None)
        sys.exit(subprocess.call([program, *sys.argv[1:]]))
    # Python ignores SIGPIPE, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(program, ["mcp-tail", *sys.argv[1:]])
