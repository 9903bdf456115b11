"""The side-by-side workloads of benches/README.md on the official Python SDK.

It is set up at its best: no cache, no checking of tool results, and no limit on connections.
"""

# The SDK is installed apart, out of the type checker's sight.
# mypy: disable-error-code="import-not-found"

import asyncio
import json
import os
import sys
import time
from contextlib import AsyncExitStack
from typing import Any

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

Figures = dict[str, Any]


def watched_uris(count: int) -> list[str]:
    return [f"file:///project/assets/{index:06}" for index in range(count)]


def server_at(target: str) -> Any:
    if "://" not in target:
        return StdioServerParameters(command=target)
    http = httpx2.AsyncClient(limits=httpx2.Limits(max_connections=None), timeout=None, trust_env=False)
    return streamable_http_client(target, http_client=http)


async def call(client: Client, tool: str, arguments: str) -> str:
    return str((await client.call_tool(tool, json.loads(arguments))).content[0].text)


async def follow(client: Client, uris: int, script: str, *, timed: bool) -> Figures:
    numbers, received_ns = [], []
    async with client.listen(resource_subscriptions=watched_uris(uris)) as subscription:
        start = time.process_time_ns()
        # Its queue is short, so events are taken while the call is still under way.
        playing = asyncio.create_task(call(client, "play", script))
        async for event in subscription:
            if timed:
                received_ns.append(time.monotonic_ns())
            numbers.append(int(event.uri.rpartition("/")[2]))
        await playing
        return {"cpu_ns": time.process_time_ns() - start, "numbers": numbers, "received_ns": received_ns}


async def read(client: Client, count: int, uri: str) -> Figures:
    await client.read_resource(uri)
    start = time.process_time_ns()
    size = sum([len((await client.read_resource(uri)).contents[0].text) for _ in range(count)])
    return {"cpu_ns": time.process_time_ns() - start, "bytes": size}


async def idle(client: Client, count: int, kept: AsyncExitStack) -> Figures:
    for uri in watched_uris(count):
        await kept.enter_async_context(client.listen(resource_subscriptions=[uri]))
    return {"acknowledged_ns": time.monotonic_ns()}


async def main(target: str, workload: str, count: int, argument: str) -> None:
    async with Client(server_at(target), cache=None, validate_tool_results=False) as client, AsyncExitStack() as kept:
        match workload:
            case "burst" | "distinct" | "latency-inline":
                figures = await follow(client, count, argument, timed=workload == "latency-inline")
            case "read":
                figures = await read(client, count, argument)
            case "idle":
                figures = await idle(client, count, kept)
            case _:
                sys.exit(f"there is no workload named {workload}")
        print(json.dumps(figures), flush=True)
        sys.stdin.read()
        print(await call(client, "report", "{}"), flush=True)
        # Leaving the blocks would first unsubscribe one by one, which nothing measures.
        os._exit(0)


asyncio.run(main(sys.argv[1], sys.argv[2], int(sys.argv[3]), sys.argv[4]))
