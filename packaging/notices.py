"""Prints the licence notices of the crates that are linked into the library. Arguments go to `cargo tree`."""

import json
import os
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

NOTICE_PREFIXES = ("COPYING", "COPYRIGHT", "LICENCE", "LICENSE", "NOTICE", "UNLICENSE")
RULE = "=" * 79


def cargo(*arguments: str) -> str:
    return subprocess.check_output([os.environ.get("CARGO", "cargo"), *arguments, "--locked"], text=True)


def linked_crates(tree_flags: list[str]) -> list[dict[str, Any]]:
    tree = cargo("tree", "--edges", "normal,no-proc-macro", "--prefix", "none", *tree_flags)
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    packages = json.loads(cargo("metadata", "--format-version", "1"))["packages"]
    return [crate for crate in packages if crate["source"] and (crate["name"], f"v{crate['version']}") in linked]


def notices_of(crate: dict[str, Any]) -> list[str]:
    """Looks in subfolders too, where a crate keeps the C code that it bundles."""
    files = sorted(Path(crate["manifest_path"]).parent.rglob("*"))
    notices = [file for file in files if file.name.upper().startswith(NOTICE_PREFIXES) and file.is_file()]
    texts = [notice.read_text(encoding="utf-8", errors="replace").strip() for notice in notices]
    return list(dict.fromkeys(texts)) or ["The crate names its licence, but ships no text of it."]


def main() -> None:
    crates_by_notice = defaultdict(list)
    for crate in linked_crates(sys.argv[1:]):
        for notice in notices_of(crate):
            crates_by_notice[notice].append(f"{crate['name']} {crate['version']} ({crate['license']})")

    sections = ["libmcp_listen contains Rust's standard library (MIT OR Apache-2.0), and some or all of these crates."]
    sections += ["\n".join([RULE, *crates, RULE, "", notice]) for notice, crates in crates_by_notice.items()]
    sys.stdout.buffer.write("\n\n".join(sections).encode() + b"\n")


if __name__ == "__main__":
    main()
