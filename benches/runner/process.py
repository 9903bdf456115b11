"""Starting a program, and reading what it takes of the machine."""

import os
import re
import subprocess
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

DEADLINE_SECONDS = 120


@dataclass(frozen=True)
class Process:
    pid: int
    stdin: IO[str]
    stdout: IO[str]

    def private_kib(self) -> int:
        """Without the pages of files, which are shared and can be dropped."""
        return self._kib("smaps_rollup", "Anonymous")

    def peak_kib(self) -> int:
        return self._kib("status", "VmHWM")

    def cpu_ns_by_thread(self) -> dict[str, int]:
        threads = Path(f"/proc/{self.pid}/task").iterdir()
        return {thread.name: int((thread / "schedstat").read_text().split()[0]) for thread in threads}

    def _kib(self, file: str, field: str) -> int:
        return int(re.findall(rf"^{field}:\s+(\d+)", Path(f"/proc/{self.pid}/{file}").read_text(), re.MULTILINE)[0])


@contextmanager
def running(command: list[str], env: Mapping[str, str]) -> Iterator[Process]:
    """It is killed when the block ends, or at the deadline."""
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env={**os.environ, **env}) as process:
        watchdog = threading.Timer(DEADLINE_SECONDS, process.kill)
        watchdog.start()
        try:
            assert process.stdin and process.stdout
            yield Process(process.pid, process.stdin, process.stdout)
        finally:
            watchdog.cancel()
            process.kill()
