"""The sprint board, in the decorators that every version of the Python SDK shares."""

from collections.abc import Awaitable, Callable
from typing import Any

BOARD = "board://sprint"
TASKS = ("design", "build", "ship")

Notify = Callable[[], Awaitable[None]]


def add_board(server: Any, board_changed: Notify, lists_changed: Notify) -> None:
    done: set[str] = set()
    has_reports = False

    @server.resource(BOARD, name="sprint")
    def sprint() -> str:
        return "\n".join(f"[{'x' if task in done else ' '}] {task}" for task in TASKS)

    @server.resource("board://logo", name="logo", mime_type="image/png")
    def logo() -> bytes:
        return b"\x89PNG\0\xff"

    @server.prompt(description="Ask for news")
    def standup(name: str = "the team") -> str:
        return f"What did {name} finish?"

    @server.tool(description="Tick a task")
    async def complete_task(board: str, task: str) -> str:
        if board != "sprint" or task not in TASKS:
            raise ValueError(f"no task {task} on board {board}")
        done.add(task)
        await board_changed()
        return f"completed {task}"

    def sprint_report() -> str:
        return f"{len(done)} of {len(TASKS)} done"

    def retrospective() -> str:
        return "What went well?"

    @server.tool(description="Add a tool, a prompt and a resource for reports")
    async def enable_reports() -> str:
        nonlocal has_reports
        if not has_reports:
            has_reports = True
            server.tool(description="Count the finished tasks")(sprint_report)
            server.prompt(description="Look back")(retrospective)
            server.resource("board://report", name="report")(sprint_report)
            await lists_changed()
        return "reports enabled"
