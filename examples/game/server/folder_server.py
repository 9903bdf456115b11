"""Serves each .txt file of a folder as the MCP resource folder://NAME, and says when one comes, is saved or goes."""

# The SDK is installed for this server alone, out of the type checker's sight.
# mypy: disable-error-code="import-not-found, untyped-decorator"

import argparse
import asyncio
import socket
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import uvicorn
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ResourceNotFoundError
from mcp.server.subscriptions import InMemorySubscriptionBus, ResourcesListChanged, ResourceUpdated, SubscriptionBus
from mcp_types import Resource
from watchfiles import awatch


def uri_of(path: Path) -> str:
    return f"folder://{quote(path.name)}"


def folder_server(folder: Path, bus: SubscriptionBus) -> MCPServer:
    class FolderServer(MCPServer):  # type: ignore[misc]
        async def list_resources(self) -> list[Resource]:
            return [Resource(uri=uri_of(path), name=path.name) for path in sorted(folder.glob("*.txt"))]

    server = FolderServer("folder", subscriptions=bus, log_level="WARNING")

    @server.resource("folder://{name}")
    def file(name: str) -> str:
        path = folder / name
        if path.parent != folder or not path.is_file():
            raise ResourceNotFoundError(f"there is no file {name}")
        return path.read_text(encoding="utf-8")

    return server


async def announce_changes(folder: Path, bus: SubscriptionBus) -> None:
    async for changes in awatch(folder, recursive=False):
        for uri in {uri_of(Path(path)) for _, path in changes}:
            await bus.publish(ResourceUpdated(uri=uri))
        await bus.publish(ResourcesListChanged())


async def serve(folder: Path, port: int) -> None:
    bus = InMemorySubscriptionBus()
    app = folder_server(folder, bus).streamable_http_app()
    # A subscription never ends by itself, so Ctrl-C must not wait for open responses.
    config = uvicorn.Config(app, log_level="critical", timeout_graceful_shutdown=0)
    listener = socket.create_server(("127.0.0.1", port))
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", flush=True)
    async with asyncio.TaskGroup() as tasks:
        # Started first, so that no file is read before the folder is watched.
        announcer = tasks.create_task(announce_changes(folder, bus))
        await uvicorn.Server(config).serve([listener])
        announcer.cancel()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--http", type=int, default=8765, metavar="PORT", help="default: 8765; 0: any")
    arguments = parser.parse_args()
    with suppress(KeyboardInterrupt):
        asyncio.run(serve(arguments.folder.resolve(), arguments.http))
