"""The generated parts of the Go binding. Blank lines between declarations leave gofmt nothing to align."""

from collections.abc import Iterator

from bindings.generator.members import TYPE_NAMES, Member, capitalized, comment, members, reworded
from bindings.header import Enum, Struct

# Both follow from Options.Logger.
BY_HAND = ["callbacks", "log_level"]
NAMES = {"cwd": "Dir", "oauth": "OAuth", "on_input": "Input", "on_token": "Token"}

# For each form: its type, and how its value `{0}` is passed to C.
OPTION_FORMS = {
    "text": ("string", "a.optionalText({0})"),
    "json": ("any", "a.optionalJSON({0})"),
    "text or none": ("string", "a.textOrNone({0}, o.No{name})"),
    "flag": ("bool", "C.bool({0})"),
    "limit": ("uint", "C.{c_type}({0})"),
    "time": ("time.Duration", "milliseconds({0})"),
    "enum": ("{named}", "C.{c_type}({0})"),
    "texts": ("[]string", "a.texts({0})"),
    "pairs": ("map[string]string", "pairs[C.{c_type}](a, {0})"),
    "bytes": ("[]byte", "(*C.uint8_t)(pin(a, {0}))"),
    "options": ("{named}", "pin(a, []C.{c_type}{{{0}.toC(a)}})"),
}
# For each form: its type, and how C's value is read.
RECORD_FORMS = {
    "text": ("string", "C.GoString({0})"),
    "json": ("json.RawMessage", "copyJSON({0})"),
    "flag": ("bool", "bool({0})"),
    "stated size": ("int64", "int64({0})"),
}


def _name(c_name: str) -> str:
    return NAMES.get(c_name) or capitalized(c_name.removesuffix("_ms").removesuffix("_json").split("_"))


def _words(constant: str) -> list[str]:
    return constant.removeprefix("MCP_").removeprefix("EVENT_").lower().split("_")


def _filled(template: str, member: Member, value: str = "") -> str:
    return template.format(value, c_type=member.c_type, named=TYPE_NAMES.get(member.c_type), name=_name(member.name))


def values(enum: Enum) -> Iterator[str]:
    for value in enum.values:
        yield from ["", *comment("// ", value.doc)]
        yield f"{capitalized(_words(value.name))} {TYPE_NAMES[enum.name]} = C.{value.name}"


def names(enum: Enum) -> Iterator[str]:
    for value in enum.values:
        yield from [f"case {capitalized(_words(value.name))}:", f'\treturn "{" ".join(_words(value.name))}"']


def options(struct: Struct) -> Iterator[str]:
    for member in members(struct, BY_HAND):
        name, doc = (
            _name(member.name),
            reworded(member, struct, _name).replace(', or ""', f", or set No{_name(member.name)}"),
        )
        yield from ["", *comment("// ", doc), f"{name} {_filled(OPTION_FORMS[member.form][0], member)}"]
        if member.form == "text or none":
            yield from ["", f"// Use none, whatever {name} and its default are.", f"No{name} bool"]


def to_c(struct: Struct) -> Iterator[str]:
    yield f"raw.size = C.sizeof_{struct.name}"
    for member in members(struct, BY_HAND):
        value = f"o.{_name(member.name)}"
        yield f"raw.{member.name} = {_filled(OPTION_FORMS[member.form][1], member, value)}"
        if member.count:
            yield f"raw.{member.count} = C.size_t(len({value}))"


def fields(struct: Struct) -> Iterator[str]:
    for member in members(struct):
        yield from ["", *comment("// ", reworded(member, struct, _name))]
        yield f"{_name(member.name)} {RECORD_FORMS[member.form][0]}"


def from_c(struct: Struct) -> Iterator[str]:
    for member in members(struct):
        yield f"record.{_name(member.name)} = {_filled(RECORD_FORMS[member.form][1], member, f'raw.{member.name}')}"
