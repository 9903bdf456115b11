"""The generated parts of the Swift binding."""

from collections.abc import Iterator

from bindings.generator.members import TYPE_NAMES, Member, capitalized, comment, members, reworded, short_name
from bindings.header import Enum, Struct

# Swift has no pump, and its log levels are Comparable.
BY_HAND = ["callbacks", "log_level"]
NAMES = {
    "allow_private_addresses": "allowsPrivateAddresses",
    "assume_pkce": "assumesPKCE",
    "cert_file": "certificateFile",
    "cwd": "workingDirectory",
    "destructive": "isDestructive",
    "env": "environment",
    "fetch": "fetches",
    "idempotent": "isIdempotent",
    "inherit_env": "inheritsEnvironment",
    "open_world": "isOpenWorld",
    "read_only": "isReadOnly",
    "skip_unchanged": "skipsUnchanged",
    "store_dir": "storeDirectory",
}
# Flags that say the opposite of the header's.
OPPOSITES = {"no_cache": "usesCache", "no_polling": "polls", "no_store": "usesStore"}
VALUE_NAMES = {"MCP_INTERNAL": "internalError", "MCP_PROTOCOL": "protocolViolation"}

# For each form: its type and default, and how its value `{0}` is passed to C.
OPTION_FORMS = {
    "text": (": String?", "try arena.text({0})"),
    "json": (": String?", "try arena.text({0})"),
    "text or none": (": String?", "try arena.text({0})"),
    "flag": (" = false", "{0}"),
    "limit": (": Int?", "try limit({0})"),
    "time": (": Duration?", "milliseconds({0})"),
    "enum": (": {named}?", "{0}?.native ?? 0"),
    "texts": (": [String] = []", "arena.copy(try {0}.map(arena.text))"),
    "pairs": (": [String: String] = [:]", "try arena.pairs({0}, {c_type}.init)"),
    "bytes": (": [UInt8] = []", "{0}.isEmpty ? nil : arena.copy({0})"),
    "options": (" = {named}()", "arena.copy([try {0}.native(in: arena)])"),
}
# For each form: its type, and how C's value is read.
RECORD_FORMS = {
    "text": ("String?", "string({0})"),
    "json": ("String?", "string({0})"),
    "flag": ("Bool", "{0}"),
    "stated size": ("Int?", "stated({0})"),
}


def _name(c_name: str) -> str:
    first, *rest = c_name.removesuffix("_ms").split("_")
    return NAMES.get(c_name) or OPPOSITES.get(c_name) or first + capitalized(rest)


def _filled(template: str, member: Member, value: str = "") -> str:
    return template.format(value, c_type=member.c_type, named=TYPE_NAMES.get(member.c_type))


def values(enum: Enum) -> Iterator[str]:
    """Constants of a struct, and not cases, since a newer library may add some."""
    yield ""
    for value in enum.values:
        if value.name != "MCP_OK":
            name = VALUE_NAMES.get(value.name) or _name(short_name(value, enum))
            yield from comment("/// ", value.doc)
            yield f"public static let {name} = Self(native: number({value.name}))"


def options(struct: Struct) -> Iterator[str]:
    yield ""
    for member in members(struct, BY_HAND):
        doc, declared = reworded(member, struct, _name), _filled(OPTION_FORMS[member.form][0], member)
        if member.name in OPPOSITES:
            doc, declared = doc and f"If false: {doc[0].lower()}{doc[1:]}", " = true"
        yield from [*comment("/// ", doc), f"public var {_name(member.name)}{declared}"]


def to_c(struct: Struct) -> Iterator[str]:
    yield f"var native = {struct.name}()"
    yield f"native.size = MemoryLayout<{struct.name}>.size"
    for member in members(struct, BY_HAND):
        value = ("!" if member.name in OPPOSITES else "") + _name(member.name)
        yield f"native.{member.name} = {_filled(OPTION_FORMS[member.form][1], member, value)}"
        if member.count:
            yield f"native.{member.count} = {value}.count"


def fields(struct: Struct) -> Iterator[str]:
    yield ""
    for member in members(struct):
        yield from comment("/// ", reworded(member, struct, _name).replace(", or -1", ""))
        yield f"public let {_name(member.name)}: {RECORD_FORMS[member.form][0]}"


def from_c(struct: Struct) -> Iterator[str]:
    for member in members(struct):
        yield f"{_name(member.name)} = {_filled(RECORD_FORMS[member.form][1], member, f'native.{member.name}')}"
