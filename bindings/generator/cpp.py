"""The generated parts of the C++ binding."""

from collections.abc import Iterator

from bindings.generator.members import TYPE_NAMES, Member, comment, members, reworded, short_name
from bindings.header import Enum, Struct

BY_HAND = ["capabilities_json"]
# Designated initializers depend on the order in which ClientOptions was released.
RELEASED_ORDER = """callbacks name version revision max_pending_events max_message_bytes max_cache_bytes no_cache
    headers ca_file cert_file key_file proxy env inherit_env cwd log_level""".split()  # noqa: SIM905
NO_VALUE = ["MCP_OK", "MCP_LOG_DEFAULT"]
VALUE_NAMES = {"MCP_CALLBACKS_INLINE": "io_thread", "MCP_REF_TEMPLATE": "resource_template"}
DEFAULTS = {"log_level": "LogLevel::info"}

# For each form: its type, and how its value `{0}` is passed to C.
OPTION_FORMS = {
    "text": ("std::string", "or_null({0})"),
    "json": ("std::string", "or_null({0})"),
    "text or none": ("std::optional<std::string>", "{0} ? {0}->c_str() : nullptr"),
    "flag": ("bool", "{0}"),
    "limit": ("std::{c_type}", "{0}"),
    "time": ("std::optional<Duration>", "{0} ? {0}->option_ms() : 0"),
    "enum": ("{named}", "static_cast<{c_type}>({0})"),
    "texts": ("std::vector<std::string>", "arena.keep(c_strings({0}))"),
    "pairs": ("NamedValues", "arena.keep(c_pairs<{c_type}>({0}))"),
    "bytes": ("std::vector<std::uint8_t>", "{0}.empty() ? nullptr : {0}.data()"),
    "options": ("{named}", "arena.keep(std::vector{{to_raw({0}, arena)}})"),
}
# For each form: its type, and how C's value is read.
RECORD_FORMS = {
    "text": ("std::string_view", "view({0})"),
    "json": ("std::string_view", "view({0})"),
    "flag": ("bool", "{0}"),
    "stated size": ("std::optional<std::uint64_t>", "stated({0})"),
}


def _name(c_name: str) -> str:
    return c_name.removesuffix("_ms")


def _filled(template: str, member: Member, value: str = "") -> str:
    return template.format(value, c_type=member.c_type, named=TYPE_NAMES.get(member.c_type))


def values(enum: Enum) -> Iterator[str]:
    for value in enum.values:
        if value.name not in NO_VALUE:
            yield from comment("/// ", value.doc)
            yield f"{VALUE_NAMES.get(value.name, short_name(value, enum))} = {value.name},"


def options(struct: Struct) -> Iterator[str]:
    def place(member: Member) -> int:
        return [*RELEASED_ORDER, member.name].index(member.name)

    for member in sorted(members(struct, BY_HAND), key=place):
        yield from comment("/// ", reworded(member, struct, _name))
        declared = _filled(OPTION_FORMS[member.form][0], member)
        yield f"{declared} {_name(member.name)}{{{DEFAULTS.get(member.name, '')}}};"


def to_c(struct: Struct) -> Iterator[str]:
    yield f"{struct.name} raw{{}};"
    yield "raw.size = sizeof raw;"
    for member in members(struct):
        value = f"options.{_name(member.name)}"
        yield f"raw.{member.name} = {_filled(OPTION_FORMS[member.form][1], member, value)};"
        if member.count:
            yield f"raw.{member.count} = {value}.size();"


def fields(struct: Struct) -> Iterator[str]:
    for member in members(struct):
        yield from comment("/// ", member.doc.replace(", or -1", ""))
        yield f"{RECORD_FORMS[member.form][0]} {member.name};"


def from_c(struct: Struct) -> Iterator[str]:
    for member in members(struct):
        yield f"record.{member.name} = {_filled(RECORD_FORMS[member.form][1], member, f'raw.{member.name}')};"
