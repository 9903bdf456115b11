import asyncio
import sys

import mcp_listen


async def sprint(client: mcp_listen.Client) -> None:
    tasks = ["design", "build", "ship"]
    async for event in client.watch("board://sprint", fetch=True, skip_unchanged=True):
        if event.error:
            raise event.error
        if event.result:
            print(event.result.text, end="\n\n")
            if not tasks:
                break
            await client.start.call_tool("complete_task", {"board": "sprint", "task": tasks.pop(0)})


with mcp_listen.Client.stdio(sys.argv[1:]) as client:
    asyncio.run(sprint(client))
