"""The binding has every function, option, field and enum value of the header."""

import ctypes
import enum
import inspect
import re
from pathlib import Path

import pytest

import mcp_listen
from mcp_listen import _errors, _native, _values

PACKAGE = Path(mcp_listen.__file__).parent
# Events and errors are small, so they are copied. mcp_config_servers_in does the same with NULL.
NOT_NEEDED = {"mcp_error_retain", "mcp_event_retain", "mcp_config_servers"}
OPTIONS = {
    "mcp_client_options": mcp_listen.ClientOptions,
    "mcp_oauth_options": mcp_listen.OAuthOptions,
    "mcp_call_options": mcp_listen.CallOptions,
    "mcp_watch_options": mcp_listen.WatchOptions,
}
READERS = {
    "mcp_error": _errors.copy_error,
    "mcp_event": _values.copy_event,
    "mcp_filter": _values.take_filter,
    "mcp_item": _values.Item,
    "mcp_result": _values.Result,
    "mcp_server": _values.Result.server.fget,
}


def declared(base):
    return {name for name, each in vars(_native).items() if inspect.isclass(each) and base in each.__bases__}


def fields(struct):
    return [name for name, _ in getattr(_native, struct)._fields_]


def test_every_function_is_called():
    def named_in(*files):
        return {name for file in files for name in re.findall(r"lib\.(mcp_\w+)", file.read_text())}

    generated = PACKAGE / "_native.py"
    assert named_in(generated) - named_in(*{*PACKAGE.glob("*.py")} - {generated}) == NOT_NEEDED


def test_every_enum_is_exported():
    assert "Status" in declared(enum.IntEnum) <= set(mcp_listen.__all__)


@pytest.mark.parametrize("struct", OPTIONS)
def test_every_option_is_a_keyword(struct):
    set_by_the_host = [name for name in fields(struct) if not re.search(r"(^|_)(size|count|user)$", name)]
    assert {name.removesuffix("_json") for name in set_by_the_host} == OPTIONS[struct].__annotations__.keys()


@pytest.mark.parametrize("struct", READERS)
def test_every_field_is_read(struct):
    assert set(fields(struct)) <= set(re.findall(r"native\.(\w+)", inspect.getsource(READERS[struct])))


def test_every_struct_is_checked():
    plain = (["id"], ["name", "value"])
    assert {name for name in declared(ctypes.Structure) if fields(name) not in plain} == {*OPTIONS, *READERS}
