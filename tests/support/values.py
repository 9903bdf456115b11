"""Python copies of what the library hands out: filters, results and events."""

import json
from dataclasses import dataclass, field

from support.abi import Kind, McpError, ffi, json_of, lib, text_of


@dataclass(frozen=True)
class Filter:
    uris: frozenset = frozenset()
    tools: bool = False
    prompts: bool = False
    resources: bool = False

    @classmethod
    def copy(cls, c):
        uris = [text_of(c.uris[index]) for index in range(c.uri_count)]
        return cls(frozenset(uris), c.tools_list_changed, c.prompts_list_changed, c.resources_list_changed)


def items(*uris, **lists):
    """A filter to compare with: `sub.honored() == items("a://b", tools=True)`."""
    return Filter(frozenset(uris), **lists)


class Item:
    def __init__(self, c):
        for name in ("uri", "name", "title", "description", "mime_type", "kind", "role", "last_modified"):
            setattr(self, name, text_of(getattr(c, name)))
        self.schema = json_of(c.schema_json)
        self.output_schema = json_of(c.output_schema_json)
        self.resource_size = c.resource_size
        self.hints = {name for name in ("read_only", "destructive", "idempotent", "open_world") if getattr(c, name)}
        self.is_text = c.is_text
        self.data = ffi.unpack(c.data, c.size) if c.data else None
        assert self.data is None or c.data[c.size] == b"\0", "data is followed by a NUL"

    @property
    def text(self):
        assert self.is_text
        return self.data.decode()


class Server:
    def __init__(self, c):
        for name in ("name", "version", "revision", "instructions"):
            setattr(self, name, text_of(getattr(c, name)))
        self.capabilities = json_of(c.capabilities_json)


class Result:
    def __init__(self, c):
        self.items = [Item(c.items[index]) for index in range(c.count)]
        self.is_error = c.is_error
        self.structured = json_of(c.structured_json)
        self.total, self.has_more = c.total, c.has_more
        self.server = Server(c.server) if c.server else None
        self.raw_json = text_of(lib.mcp_result_json(c))

    @property
    def json(self):
        return json.loads(self.raw_json)

    @property
    def text(self):
        (only,) = self.items
        return only.text

    @property
    def names(self):
        return [item.name for item in self.items]


@dataclass(frozen=True)
class Event:
    """Events compare by kind, URI and resync."""

    kind: Kind
    uri: str | None = None
    resync: bool = False
    result: Result | None = field(default=None, compare=False)
    error: McpError | None = field(default=None, compare=False)

    @classmethod
    def copy(cls, c):
        result = Result(c.result) if c.result else None
        return cls(Kind(c.kind), text_of(c.uri), c.resync, result, McpError(c.error) if c.error else None)


TOOLS_CHANGED = Event(Kind.TOOLS_LIST_CHANGED)
PROMPTS_CHANGED = Event(Kind.PROMPTS_LIST_CHANGED)
RESOURCES_CHANGED = Event(Kind.RESOURCES_LIST_CHANGED)
SYNCED = Event(Kind.SYNCED)
OFFLINE = Event(Kind.OFFLINE)


def updated(uri):
    return Event(Kind.RESOURCE_UPDATED, uri)


def removed(uri):
    return Event(Kind.RESOURCE_REMOVED, uri)


def resynced(item):
    """The resync event of a URI, or of a list given as its event."""
    return Event(item.kind, resync=True) if isinstance(item, Event) else Event(Kind.RESOURCE_UPDATED, item, True)
