"""Prints packaging/layout.ld: the functions that ordinary use runs, as callgrind sees them."""

import json
import re
import subprocess
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from .clients import LIBRARY, OURS, ROOT
from .servers import serving

ARCHIVE = LIBRARY.with_suffix(".a")
EVENTS = json.dumps({"events": 20})
LISTENING = [("idle", ""), ("burst", EVENTS)]
FURTHER_USE = [
    ("read", "bench://text/1024"),
    *((workload, EVENTS) for workload in ("burst-callback", "burst-pump", "burst-wake")),
    ("watch-fetching", json.dumps({"events": 20, "stay_open": True})),
]
RUN_ON_LOADING = "*crtbeginS.o(.text) *libc_nonshared.a:*(.text)"
HEADING = """\
/* Made by `make layout`. The kernel maps code 64 KiB at a time, so the functions that most programs run stand together.
 * A name that no longer matches costs some memory, and nothing else. */"""


def functions_run(transport: str, workloads: list[tuple[str, str]]) -> set[str]:
    names: set[str] = set()
    for workload, argument in workloads:
        with serving(transport) as target, TemporaryDirectory() as folder:
            profile = Path(folder, "profile")
            callgrind = ["valgrind", "--log-fd=1", "--tool=callgrind", "--demangle=no", "--compress-strings=no"]
            client = [str(ROOT / OURS.program), target.address, workload, "20", argument]
            command = [*callgrind, f"--callgrind-out-file={profile}", *client]
            subprocess.run(command, input=b"", stdout=subprocess.DEVNULL, check=True)
            names.update(re.findall(r"^fn=([^'\n]+)", profile.read_text(), re.MULTILINE))
    return names


def sections_by_function() -> dict[str, str]:
    table = subprocess.check_output(["objdump", "--syms", str(ARCHIVE)], text=True)
    return {name: section for section, name in re.findall(r" F (\.text\.\S+)\t.* (\S+)$", table, re.MULTILINE)}


def unhashed(section: str) -> str:
    """A pattern that outlasts a new version. It has one star at most, since GNU ld takes minutes over several."""
    section = re.sub(r"17h[0-9a-f]{16}E$", "17h*", section)
    return re.sub(r"(?<=Cs)[0-9A-Za-z]{9,11}(?=_\d)", lambda digits: "?" * len(digits[0]), section)


def main() -> None:
    sections = sections_by_function()
    instances = Counter(map(unhashed, sections.values()))

    def patterns(transport: str, workloads: list[tuple[str, str]]) -> set[str]:
        run = [sections[name] for name in functions_run(transport, workloads) & sections.keys()]
        # A generic function's instances differ only in their hashes.
        return {unhashed(section) if instances[unhashed(section)] == 1 else section for section in run}

    stdio, http = patterns("stdio", LISTENING), patterns("http", LISTENING)
    further = patterns("stdio", FURTHER_USE) | patterns("http", FURTHER_USE)
    named = stdio | http | further
    groups = {
        "Listening over HTTP": http - stdio,
        "Listening over either": stdio & http,
        "Listening over stdio": stdio - http,
        "Requests, callbacks and watches": further - stdio - http,
        "Instances whose hashes have changed": set(map(unhashed, named)) - named,
    }
    print(HEADING, "SECTIONS {", "  .text.common : {", f"    {RUN_ON_LOADING}", sep="\n")
    for title, group in groups.items():
        print(f"    /* {title} */", "    *(", *(f"      {line}" for line in sorted(group)), "    )", sep="\n")
    print("  }", "} INSERT BEFORE .text;", sep="\n")


if __name__ == "__main__":
    main()
