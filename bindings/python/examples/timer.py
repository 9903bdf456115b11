from collections.abc import Callable

import mcp_listen


def follow(argv: list[str], show: Callable[[str], object]) -> tuple[Callable[[], float], Callable[[], None]]:
    """Gives a function for `bpy.app.timers.register`, and one to call in the add-on's `unregister`."""
    client = mcp_listen.Client.stdio(argv, callbacks=mcp_listen.Callbacks.PUMP)

    def on_event(event: mcp_listen.Event) -> None:
        if event.result:
            show(event.result.text)

    def tick() -> float:
        client.poll_budget(2000)  # Handlers run here, for at most about 2 ms.
        return 0.05

    client.watch("board://sprint", fetch=True).on_event(on_event)
    return tick, client.close
