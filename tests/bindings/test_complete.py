"""No binding lacks a function, an option, a field or an enum value of the header.

This reads the bindings' sources, so it needs none of their toolchains. It shows that each name is used, and the
bindings' own suites show that it is used rightly.
"""

import re
from dataclasses import dataclass, field
from functools import cache, cached_property

import pytest
from bindings.generator.members import short_name
from bindings.header import HEADER, Constant, Enum, Function, Struct, declarations

BINDINGS = HEADER.parents[1] / "bindings"

# What no binding has to use.
OPTIONAL = {
    "mcp_config_servers": "mcp_config_servers_in does the same with NULL",
    "mcp_error_retain": "a binding may copy instead",
    "mcp_event_retain": "a binding may copy instead",
    "MCP_OK": "a binding may go by whether there is an error",
    "MCP_LOG_DEFAULT": "it is what an option has that is not set",
}
NO_PUMP = dict.fromkeys(
    ["mcp_client_poll", "mcp_client_poll_budget", "mcp_client_fd", "MCP_CALLBACKS_PUMP"],
    "the language's own scheduler takes the pump's place",
)
NO_INLINE = {"MCP_CALLBACKS_INLINE": "its handlers may block, so none runs on the I/O thread"}
OWN_STATUS_NAMES = {"mcp_status_name": "each status has a name in the language"}


@dataclass
class Binding:
    sources: str
    # Files that only declare the header's names, or that are not part of the binding.
    not_these: str = "$^"
    comment: str = r"//.*"
    # What separates the code for one struct from that for the next: the end of a type or a function, or a new file.
    boundary: str = r"^[})]"
    leaves_out: dict[str, str] = field(default_factory=dict)

    @cached_property
    def code(self):
        paths = [path for path in sorted(BINDINGS.glob(self.sources)) if not re.search(self.not_these, path.name)]
        return re.sub(self.comment, "", "\n".join(path.read_text() for path in paths))

    @cached_property
    def words(self):
        return set(re.findall(r"\w+", self.code))

    def has_function(self, name):
        """A blocking call and its twin do the same, so either serves."""
        blocking = name.removesuffix("_cb")
        return blocking in self.words or f"{blocking}_cb" in self.words

    def has_value(self, value, _enum):
        return value.name in self.words

    def fields_used(self, pattern):
        """Structs share the names of some fields, so a use counts only in code that names the struct."""
        blocks = re.split(self.boundary, self.code, flags=re.MULTILINE)
        near = "".join(block for block in blocks if re.search(rf"\b{pattern}\b", block))
        return {*re.findall(r"(?:\.|->)@?(\w+)", near), *re.findall(r"(\w+)(?::| ?= ?)", near)}

    def fields_lacking(self, struct):
        return {each.name for each in struct.fields} - self.fields_used(struct.name)


class Python(Binding):
    """It exports the generated enums as they are, and fills in an options struct from the keys of a TypedDict."""

    def has_value(self, value, enum):
        name = short_name(value, enum).upper() if enum else value.name.removeprefix("MCP_")
        return f"{name} = {value.value}\n" in (BINDINGS / "python/mcp_listen/_native.py").read_text()

    def fields_lacking(self, struct):
        noun = struct.name.removeprefix("mcp_")
        used = self.fields_used(f"(?i:class {noun.replace('_', '')}|def (copy|take)_{noun})")
        is_filled_in = re.compile(r"(\w+_)?(size|count|user)" if noun.endswith("_options") else "$^").fullmatch
        names = {each.name for each in struct.fields if not is_filled_in(each.name)}
        return {name for name in names if not {name, name.removesuffix("_json")} & used}


LANGUAGES = {
    "C++": Binding("cpp/include/*.hpp"),
    "Go": Binding(
        "go/*.go",
        not_these=r"_test\.go$",
        boundary=r"^package ",
        leaves_out=NO_PUMP | OWN_STATUS_NAMES,
    ),
    "Swift": Binding("swift/Sources/**/*.swift", leaves_out=NO_PUMP | NO_INLINE),
    "C#": Binding(
        "csharp/McpListen/**/*.cs", not_these=r"\.g\.cs$", boundary=r"^    }", leaves_out=NO_INLINE | OWN_STATUS_NAMES
    ),
    "Python": Python(
        "python/mcp_listen/*.py",
        not_these=r"_native\.py$",
        comment=r'(?s:""".*?""")|#.*',
        boundary=r"^(?=class |def )",
    ),
}


@cache
def declared(header):
    return list(declarations(header))


def lacking(binding, header):
    """The header's names that the binding does not use. A field is named as `STRUCT.FIELD`."""
    missing = set()
    for declaration in declared(header):
        match declaration:
            case Constant(name) if not binding.has_value(declaration, None):
                missing.add(name)
            case Enum(_, values):
                missing |= {value.name for value in values if not binding.has_value(value, declaration)}
            case Function(name, is_callback=False) if not binding.has_function(name):
                missing.add(name)
            # Handles and pairs never grow, and are passed whole.
            case Struct(name, fields) if [each.name for each in fields] not in (["id"], ["name", "value"]):
                missing |= {f"{name}.{each}" for each in binding.fields_lacking(declaration)}
    return missing - OPTIONAL.keys()


@pytest.fixture(params=LANGUAGES)
def binding(request):
    return LANGUAGES[request.param]


def test_a_binding_lacks_only_what_it_has_a_reason_to(binding):
    assert sorted(lacking(binding, HEADER.read_text())) == sorted(binding.leaves_out)


@pytest.mark.parametrize(
    ("before", "addition", "name"),
    [
        ("void mcp_client_retry_now(", "void mcp_client_nap(mcp_client client);", "mcp_client_nap"),
        ("} mcp_watch_options;", "mcp_wake_fn on_nap;", "mcp_watch_options.on_nap"),
        ("} mcp_server;", "const char *mime_type;", "mcp_server.mime_type"),
        ("  MCP_EVENT_SYNCED = ", "MCP_EVENT_NAPPING = 99,", "MCP_EVENT_NAPPING"),
    ],
    ids=["function", "option", "field that another struct has", "enum value"],
)
def test_an_addition_to_the_header_is_noticed(binding, before, addition, name):
    grown = HEADER.read_text().replace(f"\n{before}", f"\n{addition}\n{before}")
    assert lacking(binding, grown) - lacking(binding, HEADER.read_text()) == {name}


def test_every_binding_is_checked():
    checked = {binding.sources.split("/")[0] for binding in LANGUAGES.values()}
    # The Unity package is made of the C# binding's sources, and the Godot addon offers nodes, not the whole API.
    assert {page.parent.name for page in BINDINGS.glob("*/README.md")} - {"unity", "godot"} == checked
