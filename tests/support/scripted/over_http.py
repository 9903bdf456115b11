"""HTTP/1.1 on a bare socket, so that a test decides every byte of an answer."""

import http.client
import json

from support.scripted.exchange import Exchange, encode


class HttpExchange(Exchange):
    """The method of a request without a body is its verb: GET or DELETE."""

    def __init__(self, connection, request_line, headers, body):
        self.verb, self.path, _ = request_line.decode().split()
        super().__init__(json.loads(body) if body else {}, None if body else self.verb)
        self.connection = connection
        self.headers = headers
        self.body = body
        self.session_id = headers["Mcp-Session-Id"]
        self.answer_headers = {}
        self._streaming = False

    def _head(self, status, headers):
        fields = "".join(f"{name}: {value}\r\n" for name, value in {**self.answer_headers, **headers}.items())
        return f"HTTP/1.1 {status} Scripted\r\n{fields}\r\n".encode()

    def respond(self, status, body=b"", headers=None):
        """A whole answer, of any kind."""
        self.concluded = True
        self.connection.write(self._head(status, {"Content-Length": len(body), **(headers or {})}) + body)

    def open_stream(self, content_type="text/event-stream"):
        if not self._streaming:
            self._streaming = True
            self.connection.write(self._head(200, {"Content-Type": content_type, "Transfer-Encoding": "chunked"}))

    def frame(self, payload):
        return b"event: message\ndata: %b\n\n" % payload

    def write(self, data):
        """Sends bytes of the body as one chunk."""
        self.open_stream()
        self.connection.write(b"%x\r\n%b\r\n" % (len(data), data))

    def finish(self):
        """Ends the body cleanly."""
        self.open_stream()
        self.concluded = True
        self.connection.write(b"0\r\n\r\n")

    def conclude(self, message, status=200):
        """Sends the last message: as an event if the stream is open, else as a JSON body."""
        if self._streaming:
            self.concluded = True
            self.send(message)
            self.finish()
        else:
            self.respond(status, encode(message), {"Content-Type": "application/json"})

    def accept(self):
        self.respond(202)

    def drop(self):
        self.concluded = True
        self.connection.cut()


def serve_http(connection, dispatch):
    exchange = None
    try:
        while request_line := connection.reader.readline():
            headers = http.client.parse_headers(connection.reader)
            length = int(headers.get("Content-Length", 0))
            body = connection.reader.read(length)
            if not request_line.endswith(b"\n") or len(body) < length:
                return
            exchange = HttpExchange(connection, request_line, headers, body)
            dispatch(exchange)
    finally:
        if exchange and not exchange.concluded:
            exchange.cancelled.set()
