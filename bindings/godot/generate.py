"""Prints the tables that native/declarations.h declares, from the header. Run it as bindings.godot.generate."""

from collections.abc import Iterator

from bindings.header import HEADER, Enum, Function, Struct, Variable, declarations

DECLARED = list(declarations(HEADER.read_text(encoding="utf-8")))
ENUMS = {each.name: each for each in DECLARED if isinstance(each, Enum)}
STRUCTS = {each.name: each for each in DECLARED if isinstance(each, Struct)}
HANDLES = {name for name, struct in STRUCTS.items() if [field.name for field in struct.fields] == ["id"]}
PAIRS = {name for name, struct in STRUCTS.items() if [field.name for field in struct.fields] == ["name", "value"]}
SINGLE_KINDS = {
    "bool": "BOOL",
    "int32_t": "INT32",
    "int64_t": "INT64",
    "uint64_t": "UINT64",
    "size_t": "SIZE",
    "char*": "TEXT",
} | dict.fromkeys(ENUMS, "INT32")
COUNTED_KINDS = {"char*": "BYTES", "uint8_t*": "BYTES", "char**": "TEXTS"} | {f"{name}*": "PAIRS" for name in PAIRS}


def is_count(field: Variable) -> bool:
    return field.type == "size_t" and field.name.split("_")[-1] in ("count", "size")


def fields(struct: Struct) -> Iterator[str]:
    """Leaves out what only C can give: the struct's size, callbacks, their user pointers, and handles."""
    left = struct.fields[1:] if struct.fields[0].name == "size" else struct.fields[:]
    while left:
        field = left.pop(0)
        if field.type == "void*" or field.type.endswith("_fn") or field.type in HANDLES:
            continue
        row = f'.name = "{field.name}", .offset = offsetof({struct.name}, {field.name})'
        if field.type.endswith("*") and left and is_count(left[0]):
            row += f", .count_offset = offsetof({struct.name}, {left.pop(0).name})"
            kind = COUNTED_KINDS.get(field.type, "STRUCTS")
        else:
            kind = SINGLE_KINDS.get(field.type, "STRUCT")
        if kind.startswith("STRUCT"):
            row += f", .layout = &{field.type.rstrip('*')}_layout"
        yield f"{{{row}, .kind = FIELD_{kind}}}"


def layout(struct: Struct) -> Iterator[str]:
    yield f"static const Field {struct.name}_fields[] = {{{', '.join([*fields(struct), '{0}'])}}};"
    is_sized = str(struct.fields[0].name == "size").lower()
    yield f"const Layout {struct.name}_layout = {{{struct.name}_fields, sizeof({struct.name}), {is_sized}}};"


def starter(twin: Function) -> Iterator[str]:
    """A request's own arguments stand between the client and the four that every twin ends with."""
    own = [f"{'texts' if each.type == 'char*' else 'numbers'}[{n}]" for n, each in enumerate(twin.parameters[1:-4])]
    passed = ["client", *(f"own->{each}" for each in own), "options", "callback", "user", "err"]
    yield f"static mcp_status start_{twin.name}(STARTER_PARAMETERS) {{"
    yield f"  (void)own;\n  return {twin.name}({', '.join(passed)});\n}}"


def tables() -> Iterator[str]:
    yield '#include "declarations.h"'
    laid_out = [struct for name, struct in STRUCTS.items() if name not in HANDLES | PAIRS]
    yield from (f"extern const Layout {struct.name}_layout;" for struct in laid_out)
    for struct in laid_out:
        yield from layout(struct)

    functions = [each for each in DECLARED if isinstance(each, Function)]
    twins = [each for each in functions if any(parameter.type == "mcp_result_fn" for parameter in each.parameters)]
    for twin in twins:
        yield from starter(twin)
    yield "const Request requests[] = {"
    yield from (f'  {{"{twin.name}", start_{twin.name}}},' for twin in twins)
    yield "  {0}};\nconst Constant constants[] = {"
    yield from (f'  {{"{value.name}", {value.name}}},' for enum in ENUMS.values() for value in enum.values)
    yield "  {0}};"


if __name__ == "__main__":
    print("\n".join(tables()))
