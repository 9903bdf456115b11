"""Turns Python's values into the arguments of C functions. ctypes keeps alive whatever a struct or array points to."""

import ctypes
import json
import operator
import os
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from ._native import mcp_filter

Text: TypeAlias = str | os.PathLike[str]
Json: TypeAlias = Mapping[str, Any] | str
"""A JSON object, or its text."""


def text(value: Text | bytes | None) -> bytes | None:
    if value is None:
        return None
    value = os.fspath(value) if isinstance(value, os.PathLike) else value
    encoded = value.encode() if isinstance(value, str) else value
    if not isinstance(encoded, bytes):
        raise TypeError(f"expected a str, not {type(value).__name__}")
    if b"\0" in encoded:
        raise ValueError("a text holds a NUL, at which C would cut it short")
    return encoded


def json_text(value: Json | None) -> bytes | None:
    if value is None or isinstance(value, str | bytes):
        return text(value)
    return json.dumps(dict(value) if isinstance(value, Mapping) else value, allow_nan=False).encode()


def texts(values: Iterable[Text], name: str) -> Any:
    if isinstance(values, str | bytes):
        raise TypeError(f"{name} is a list of texts, not one text")
    encoded = [text(value) for value in values]
    if None in encoded:
        raise TypeError(f"{name} holds None")
    return (ctypes.c_char_p * len(encoded))(*encoded)


def integer(c_type: Any, value: int, name: str) -> int:
    """ctypes would wrap a number that does not fit."""
    if c_type(operator.index(value)).value != value:
        raise OverflowError(f"{name} is out of range: {value}")
    return value


def make_filter(uris: Iterable[str], tools: bool = False, prompts: bool = False, resources: bool = False) -> mcp_filter:
    array = texts(uris, "uris")
    return mcp_filter(
        tools_list_changed=tools,
        prompts_list_changed=prompts,
        resources_list_changed=resources,
        uris=array,
        uri_count=len(array),
    )


def make_options(struct: Any, options: Mapping[str, Any]) -> Any:
    """Fills an options struct, converting each value by the type of its field. None leaves the default."""
    native = struct(size=ctypes.sizeof(struct))
    types = dict(struct._fields_)
    for name, value in options.items():
        if value is None:
            continue
        if f"{name}_json" in types:
            setattr(native, f"{name}_json", json_text(value))
        elif types[name] is ctypes.c_char_p:
            setattr(native, name, text(value))
        elif issubclass(types[name], ctypes._Pointer):
            converted = _pointed_to(types[name]._type_, value, name)
            setattr(native, name, converted)
            if isinstance(converted, ctypes.Array):
                # In the header, the field after an array is always its length.
                names = list(types)
                setattr(native, names[names.index(name) + 1], len(converted))
        elif issubclass(types[name], ctypes._SimpleCData):
            setattr(native, name, integer(types[name], value, name))
        else:
            setattr(native, name, value)
    return native


def _pointed_to(element: Any, value: Any, name: str) -> Any:
    if element is ctypes.c_char_p:
        return texts(value, name)
    if element is ctypes.c_uint8:
        return (element * len(value)).from_buffer_copy(value)
    if hasattr(element, "size"):
        return ctypes.pointer(make_options(element, value))
    return (element * len(value))(*(element(text(key), text(entry)) for key, entry in value.items()))
