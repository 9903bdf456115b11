"""Reads include/mcp_listen.h, for whatever generates code from it or checks code against it."""

import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pycparser import CParser, c_ast  # type: ignore[import-untyped]

HEADER = Path(__file__).resolve().parents[1] / "include/mcp_listen.h"
STANDARD_TYPES = ["bool", "int32_t", "int64_t", "intptr_t", "size_t", "uint8_t", "uint32_t", "uint64_t"]


@dataclass(frozen=True)
class Constant:
    name: str
    value: int
    doc: str = ""


@dataclass(frozen=True)
class Variable:
    """A field or a parameter. Its type has no `const` and no spaces, as in "char**"."""

    name: str
    type: str
    doc: str


@dataclass(frozen=True)
class Enum:
    name: str
    values: list[Constant]


@dataclass(frozen=True)
class Struct:
    name: str
    fields: list[Variable]


@dataclass(frozen=True)
class Function:
    """An export, or the type of a callback."""

    name: str
    result: str
    parameters: list[Variable]
    is_callback: bool


Declaration = Constant | Enum | Struct | Function


def preprocessed(header: str) -> str:
    """The header as C99, without what it includes. Line markers lead back to the header's own lines."""
    own_text = re.sub(r"^#include .*", "", header, flags=re.MULTILINE)
    return subprocess.check_output(["cc", "-std=c99", "-E", "-"], input=own_text, text=True)


def declarations(header: str) -> Iterator[Declaration]:
    """What the text of the header declares, in its order."""
    lines = header.splitlines()

    def doc(node: c_ast.Node) -> str:
        first = last = node.coord.line - 1
        while lines[first - 1].lstrip().startswith("//"):
            first -= 1
        return " ".join(line.strip().removeprefix("//").strip() for line in lines[first:last])

    def variables(nodes: list[c_ast.Node]) -> list[Variable]:
        return [Variable(node.name, _type_name(node), doc(node)) for node in nodes if node.name]

    for name, value in re.findall(r"^#define (MCP_\w+) \(?(-?\d+)\)?", header, flags=re.MULTILINE):
        yield Constant(name, int(value))
    stand_ins = "".join(f"typedef int {name};\n" for name in STANDARD_TYPES)
    for node in CParser().parse(stand_ins + preprocessed(header)).ext[len(STANDARD_TYPES) :]:
        definition = node.type.type if isinstance(node.type, c_ast.TypeDecl | c_ast.PtrDecl) else node.type
        match definition:
            case c_ast.Enum(values=c_ast.EnumeratorList(enumerators=cases)):
                yield Enum(definition.name, [Constant(case.name, int(case.value.value), doc(case)) for case in cases])
            case c_ast.Struct(decls=[*fields]):
                yield Struct(definition.name, variables(fields))
            case c_ast.FuncDecl():
                is_callback = isinstance(node, c_ast.Typedef)
                yield Function(node.name, _type_name(definition.type), variables(definition.args.params), is_callback)
            case c_ast.IdentifierType(names=["int32_t"]):
                pass  # An enum's width.
            case _:
                raise ValueError(f"{node.name} is of a form that the header has not had before")


def _type_name(node: c_ast.Node) -> str:
    match node:
        case c_ast.PtrDecl():
            return _type_name(node.type) + "*"
        case c_ast.IdentifierType(names=[name]):
            return str(name)
        case c_ast.Struct() | c_ast.Enum():
            return str(node.name)
        case _:
            return _type_name(node.type)
