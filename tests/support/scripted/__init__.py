"""An MCP server in the test's own process, for what real servers will not do on demand."""

from support.scripted.exchange import META, Exchange, encode, notification
from support.scripted.server import CURRENT, ScriptedServer

__all__ = ["CURRENT", "META", "Exchange", "ScriptedServer", "encode", "notification"]
