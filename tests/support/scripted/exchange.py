"""One message from the client, and everything that a server can say in return."""

import json
import threading

from support.waiting import PATIENCE_S

META = "io.modelcontextprotocol/"


def notification(method, **params):
    return {"jsonrpc": "2.0", "method": f"notifications/{method}", **({"params": params} if params else {})}


def encode(message):
    return message if isinstance(message, bytes) else json.dumps(message, ensure_ascii=False).encode()


class Exchange:
    """A transport supplies `frame`, `write`, `conclude` and `drop`."""

    def __init__(self, message, method=None):
        self.message = message
        self.id = message.get("id")
        self.params = message.get("params", {})
        # The client's answer to a request of the server's has no method.
        self.method = method or message.get("method", "response")
        self.concluded = False
        self.cancelled = threading.Event()

    def __repr__(self):
        return f"<{self.method} {self.id}>"

    @property
    def is_open(self):
        return not self.concluded and not self.cancelled.is_set()

    def wait_cancelled(self):
        """Waits for the client to cancel, in the way of its transport."""
        assert self.cancelled.wait(PATIENCE_S), f"{self} was not cancelled"

    def send(self, *messages):
        """Sends messages, given as dicts or as bytes, in one write."""
        self.write(b"".join(self.frame(encode(message)) for message in messages))

    def result(self, result):
        return {"jsonrpc": "2.0", "id": self.id, "result": result}

    def error(self, code, message, data=None):
        error = {"code": code, "message": message, **({} if data is None else {"data": data})}
        return {"jsonrpc": "2.0", "id": self.id, "error": error}

    def answer(self, result, **how):
        self.conclude(self.result(result), **how)

    def refuse(self, code, message, data=None, **how):
        self.conclude(self.error(code, message, data), **how)

    def stamped(self, method, **params):
        """A notification that belongs to this listen request."""
        return notification(method, _meta={META + "subscriptionId": self.id}, **params)

    def update(self, uri):
        return self.stamped("resources/updated", uri=uri)

    def acknowledge(self, honored=None):
        honored = self.params["notifications"] if honored is None else honored
        self.send(self.stamped("subscriptions/acknowledged", notifications=honored))

    def updated(self, *uris):
        self.send(*map(self.update, uris))

    def list_changed(self, name):
        self.send(self.stamped(f"{name}/list_changed"))

    def end(self):
        """Ends a subscription gracefully."""
        self.answer({"resultType": "complete", "_meta": {META + "subscriptionId": self.id}})
