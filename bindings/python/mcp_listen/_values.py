"""What the library hands out: results, events and filters. A result's contents are copied only when asked for."""

from __future__ import annotations

import ctypes
import json
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ._errors import McpError, copy_error
from ._native import EventKind, lib

_KINDS = {kind.value: kind for kind in EventKind}


def decoded(text: bytes | None) -> str | None:
    return None if text is None else text.decode()


def parsed(text: bytes | None) -> Any:
    return None if text is None else json.loads(text)


class _Allocation:
    """Frees a native result once nothing reads from it. It refers to nothing, so that needs no garbage collection."""

    __slots__ = ("pointer",)

    def __init__(self, pointer: Any) -> None:
        self.pointer = pointer

    # The module's globals may be gone when this runs at exit.
    def __del__(self, free: Any = lib.mcp_result_free) -> None:
        free(self.pointer)


class Item:
    """A resource's contents, a content block, a prompt's message, a completion's value, or an entry of a list."""

    def __init__(self, native: Any, allocation: _Allocation) -> None:
        self._native, self._allocation = native, allocation
        self.uri = decoded(native.uri)
        self.name = decoded(native.name)
        self.title = decoded(native.title)
        self.description = decoded(native.description)
        self.mime_type = decoded(native.mime_type)
        self.kind = decoded(native.kind)
        self.role = decoded(native.role)
        self.last_modified = decoded(native.last_modified)
        self.size: int = native.size
        self.is_text: bool = native.is_text
        self.resource_size: int = native.resource_size
        self.read_only: bool = native.read_only
        self.destructive: bool = native.destructive
        self.idempotent: bool = native.idempotent
        self.open_world: bool = native.open_world

    @property
    def data(self) -> bytes | None:
        """A copy of the text, or of a blob, image or sound that is already decoded."""
        return ctypes.string_at(self._native.data, self.size) if self._native.data else None

    @property
    def view(self) -> memoryview:
        """The same bytes without a copy. The view keeps them alive."""
        if not self._native.data:
            return memoryview(b"")
        array = (ctypes.c_char * self.size).from_address(self._native.data)
        vars(array)["allocation"] = self._allocation
        return memoryview(array).cast("B").toreadonly()

    @property
    def text(self) -> str:
        if not self.is_text:
            raise ValueError(f"{self!r} is not text; its bytes, if any, are in `data`")
        return str(self.view, "utf-8")

    @property
    def schema(self) -> Any:
        """A tool's inputSchema, or a prompt's arguments."""
        return parsed(self._native.schema_json)

    @property
    def output_schema(self) -> Any:
        return parsed(self._native.output_schema_json)

    def __repr__(self) -> str:
        return f"<Item {self.uri or self.name or self.kind!r}, {self.size} bytes>"


@dataclass(frozen=True)
class Server:
    """What a server says of itself."""

    name: str | None
    version: str | None
    revision: str | None
    instructions: str | None
    capabilities: Any


class Result:
    """A request's answer. It outlives its client, and needs no closing."""

    def __init__(self, owned: Any) -> None:
        self._allocation = _Allocation(owned)
        self._native = owned.contents
        self.is_error: bool = self._native.is_error
        """A tool ran and reported failure."""
        self.total: int = self._native.total
        self.has_more: bool = self._native.has_more

    @cached_property
    def items(self) -> list[Item]:
        return [Item(item.contents, self._allocation) for item in self._native.items[: self._native.count]]

    @property
    def text(self) -> str:
        """The text of the items, with a line break between them. Each must be text."""
        return "\n".join(item.text for item in self.items)

    @property
    def data(self) -> bytes:
        """A copy of the items' bytes."""
        return b"".join(item.view for item in self.items)

    @property
    def names(self) -> list[str | None]:
        return [item.name for item in self.items]

    @property
    def structured(self) -> Any:
        """A tool's structuredContent."""
        return parsed(self._native.structured_json)

    @property
    def server(self) -> Server | None:
        """From `server_info`."""
        if not self._native.server:
            return None
        native = self._native.server.contents
        texts = map(decoded, (native.name, native.version, native.revision, native.instructions))
        name, version, revision, instructions = texts
        return Server(name, version, revision, instructions, parsed(native.capabilities_json))

    @property
    def raw_json(self) -> str:
        """All that the server said."""
        return decoded(lib.mcp_result_json(self._allocation.pointer)) or "null"

    @property
    def json(self) -> Any:
        return json.loads(self.raw_json)

    def __repr__(self) -> str:
        return f"<Result of {self._native.count} items{', an error' if self.is_error else ''}>"


def retain_result(borrowed: Any) -> Result:
    return Result(lib.mcp_result_retain(borrowed))


# Not frozen, which would double the cost of an event.
@dataclass(slots=True, unsafe_hash=True)
class Event:
    """A cue to refetch. Events compare by `kind`, `uri` and `resync`."""

    kind: EventKind
    uri: str | None = None
    resync: bool = False
    """A watch: this item, and anything under it, may have changed unseen."""
    result: Result | None = field(default=None, compare=False)
    """A fetching watch: the item's current state."""
    error: McpError | None = field(default=None, compare=False)
    """Why the watch is offline, or why there is no result. The watch goes on."""


def copy_event(pointer: Any) -> Event:
    native = pointer.contents
    uri, result, error = native.uri, native.result, native.error
    return Event(
        _KINDS[native.kind],
        None if uri is None else uri.decode(),
        native.resync,
        retain_result(result) if result else None,
        copy_error(error) if error else None,
    )


@dataclass(frozen=True)
class Filter:
    """Some resources and lists."""

    uris: frozenset[str] = frozenset()
    tools: bool = False
    prompts: bool = False
    resources: bool = False


def take_filter(owned: Any) -> Filter:
    try:
        native = owned.contents
        uris = frozenset(uri.decode() for uri in native.uris[: native.uri_count])
        return Filter(uris, native.tools_list_changed, native.prompts_list_changed, native.resources_list_changed)
    finally:
        lib.mcp_filter_free(owned)
