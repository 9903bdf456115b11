"""Serves a web application on a loopback port."""

import socket
from typing import Any

import uvicorn


def serve(app: Any, port: int, path: str = "/mcp") -> None:
    """Prints the URL once connections are accepted, then serves until the process is killed."""
    listener = socket.create_server(("127.0.0.1", port))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(f"http://127.0.0.1:{listener.getsockname()[1]}{path}", flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
