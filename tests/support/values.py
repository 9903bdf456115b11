"""Filters and events to compare with."""

from mcp_listen import Event, Filter
from mcp_listen import EventKind as Kind


def items(*uris, **lists):
    """A filter to compare with: `sub.honored() == items("a://b", tools=True)`."""
    return Filter(frozenset(uris), **lists)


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
