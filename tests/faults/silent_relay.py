"""A relay keeps our TCP connection alive after its far side has gone, so only a ping of HTTP/2 shows that."""

import contextlib
import socket
import threading

from support.abi import Status
from support.certificates import Authority
from support.gateways import Nginx
from support.library import Client, fails
from support.scripted.sockets import Port
from support.servers import BOARD, HttpServer
from support.values import updated


class Relay(Port):
    def __init__(self, target):
        super().__init__(self._relay)
        self._target = target
        self.silenced = []
        self.open()

    def _relay(self, near):
        with socket.create_connection(("127.0.0.1", self._target)) as far:
            threading.Thread(target=self._pass_on, args=(near, far.recv, near.write), daemon=True).start()
            self._pass_on(near, near.reader.read1, far.sendall)

    def _pass_on(self, connection, read, write):
        with contextlib.suppress(OSError):
            while data := read(1 << 16):
                if connection not in self.silenced:
                    write(data)


def test_a_dead_http2_connection_is_found_within_a_minute_and_not_used_again(tmp_path_factory):
    ca = Authority(tmp_path_factory.mktemp("ca"))
    with contextlib.ExitStack() as stack:
        server = stack.enter_context(HttpServer("rust"))
        nginx = Nginx(tmp_path_factory.mktemp("nginx"), [server], ca.issue("127.0.0.1"))
        stack.callback(nginx.close)
        relay = Relay(nginx.port)
        stack.callback(relay.release)
        client = Client.http(f"https://127.0.0.1:{relay.number}/mcp", ca_file=ca.file)
        sub = client.listen(BOARD)

        relay.silenced += relay.connections

        with fails(Status.LOST, "connection"):
            sub.next()
        sub = client.listen(BOARD)
        client.call_tool("touch", {"uri": BOARD})
        assert sub.next() == updated(BOARD)
