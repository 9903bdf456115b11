"""Tells what a C struct's fields mean, which is the same for every language."""

import os
import re
import textwrap
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Literal

from bindings.header import Constant, Enum, Struct, Variable

Form = Literal[
    "text", "text or none", "json", "flag", "limit", "time", "stated size", "enum", "texts", "pairs", "bytes", "options"
]
ARRAYS: dict[str, Form] = {
    "char**": "texts",
    "uint8_t*": "bytes",
    "mcp_header*": "pairs",
    "mcp_env_var*": "pairs",
    "mcp_oauth_param*": "pairs",
}
SCALARS: dict[str, Form] = {"bool": "flag", "size_t": "limit", "uint64_t": "limit", "int64_t": "stated size"}
# Elsewhere a binding passes empty text as NULL. For these, C takes "" to mean none, and NULL the default.
OFF_IF_EMPTY = ["proxy", "resource"]
# What the bindings call the types that a field can have.
TYPE_NAMES = {
    "mcp_callbacks": "Callbacks",
    "mcp_event_kind": "EventKind",
    "mcp_log_level": "LogLevel",
    "mcp_oauth_grant": "Grant",
    "mcp_oauth_options": "OAuthOptions",
    "mcp_ref": "Ref",
}
INITIALISMS = {"ca", "id", "json", "mime", "pem", "pkce", "uri", "url"}


@dataclass(frozen=True)
class Member:
    name: str
    form: Form
    # Without the `*` of a pointer.
    c_type: str
    doc: str
    # The field that holds an array's length.
    count: str


def members(struct: Struct, by_hand: Collection[str] = ()) -> Iterator[Member]:
    """The fields that hold plain data. Callbacks, and an item's `data`, are written by hand in each language."""
    fields = iter(struct.fields)
    for field in fields:
        count = next(fields).name if field.type in ARRAYS else ""
        form = _form(field)
        if form and field.name not in ("size", "data", *by_hand):
            yield Member(field.name, form, field.type.rstrip("*"), field.doc, count)


def _form(field: Variable) -> Form | None:
    if field.type == "char*":
        return "json" if field.name.endswith("_json") else "text or none" if field.name in OFF_IF_EMPTY else "text"
    if field.type == "int32_t" and field.name.endswith("_ms"):
        return "time"
    if field.type.rstrip("*") in TYPE_NAMES:
        return "options" if field.type.endswith("*") else "enum"
    return ARRAYS.get(field.type) or SCALARS.get(field.type)


def short_name(value: Constant, enum: Enum) -> str:
    """Without the words that all of the enum's names start with, and in lower case."""
    shared = os.path.commonprefix([each.name.split("_") for each in enum.values])  # noqa: RUF071
    return "_".join(value.name.split("_")[len(shared) :]).lower()


def capitalized(words: list[str]) -> str:
    return "".join(word.upper() if word in INITIALISMS else word.capitalize() for word in words)


def reworded(member: Member, struct: Struct, name_of: Callable[[str], str]) -> str:
    """The member's comment, with a language's own names for the fields that it mentions."""
    names = {field.name for field in struct.fields}
    doc = re.sub(
        r"(?<=`)\w+(?=`)|\b\w+_\w+", lambda word: name_of(word[0]) if word[0] in names else word[0], member.doc
    )
    return re.sub(r"(?<=Default )\d+", r"\g<0> ms", doc) if member.form == "time" else doc


def comment(opener: str, doc: str) -> list[str]:
    return textwrap.wrap(doc, 112, initial_indent=opener, subsequent_indent=opener, break_on_hyphens=False)
