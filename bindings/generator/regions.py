"""Fills in the generated regions of the bindings' sources.

A region opens with `// BEGIN GENERATED PART TYPE` and closes with `// END GENERATED`. TYPE is a struct or an enum of
the header, and PART is a function of the language's module, such as `fields`, `to_c` or `from_c`.
"""

import re
import textwrap
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from types import ModuleType

from bindings.generator import cpp, go, swift
from bindings.header import HEADER, Enum, Struct, declarations

BINDINGS = Path(__file__).resolve().parents[1]
SOURCES = {"cpp/include/*.hpp": cpp, "go/*.go": go, "swift/Sources/**/*.swift": swift}
REGION = re.compile(r"^(([ \t]*)// BEGIN GENERATED (\w+) (\w+)\n).*?^(?=\2// END GENERATED$)", re.MULTILINE | re.DOTALL)


def regenerated(header: str = HEADER.read_text(encoding="utf-8")) -> Iterator[tuple[Path, str]]:
    """Each source file, with the text that it should have."""
    types = {each.name: each for each in declarations(header) if isinstance(each, Enum | Struct)}

    def fill(language: ModuleType, region: re.Match[str]) -> str:
        opening, indent, part, name = region.groups()
        lines = getattr(language, part)(types[name])
        return opening + textwrap.indent("".join(f"{line}\n" for line in lines), indent)

    for pattern, language in SOURCES.items():
        for path in sorted(BINDINGS.glob(pattern)):
            yield path, REGION.sub(partial(fill, language), path.read_text(encoding="utf-8"))
