"""A loopback port that can be closed and opened again."""

import contextlib
import socket
import threading


class Connection:
    def __init__(self, sock):
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._socket = sock
        self._writing = threading.Lock()
        self.reader = sock.makefile("rb")
        self.is_cut = False

    def write(self, data):
        """A client is free to hang up at any time."""
        with self._writing, contextlib.suppress(OSError):
            self._socket.sendall(data)

    def cut(self):
        self.is_cut = True
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self):
        self.cut()
        with self._writing:
            self.reader.close()
            self._socket.close()


class Port:
    """Runs `serve(connection)` on a thread for each connection."""

    def __init__(self, serve):
        self._serve = serve
        self._listener = None
        self.connections = []
        # Bound but never listening: while the port is closed, connections are refused and nobody else can take it.
        self._reservation = self._bound(0)
        self.number = self._reservation.getsockname()[1]

    @staticmethod
    def _bound(number):
        sock = socket.socket()
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        sock.bind(("127.0.0.1", number))
        return sock

    def open(self):
        self._listener = self._bound(self.number)
        self._listener.listen(1024)
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._acceptor.start()

    def close(self):
        if self._listener:
            self._listener.shutdown(socket.SHUT_RDWR)
            self._acceptor.join()
            self._listener.close()
            self._listener = None
        self.cut_connections()

    def release(self):
        self.close()
        self._reservation.close()

    def cut_connections(self):
        for connection in list(self.connections):
            connection.cut()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                connection = Connection(self._listener.accept()[0])
                self.connections.append(connection)
                threading.Thread(target=self._run, args=(connection,), daemon=True).start()

    def _run(self, connection):
        with contextlib.closing(connection), contextlib.suppress(ConnectionError):
            self._serve(connection)
