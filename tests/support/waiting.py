"""Waiting on conditions, with deadlines that a loaded machine cannot break."""

import threading
import time
from concurrent.futures import Future

PATIENCE_S = 60
PATIENCE_MS = PATIENCE_S * 1000


def wait_until(condition, what="the condition"):
    """Returns the first true value of `condition()`."""
    deadline = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.005)
    return value


class Pending(Future):
    """A future that does not wait for ever."""

    def result(self, timeout=PATIENCE_S):
        return super().result(timeout)

    def settle(self, function, *args, **kwargs):
        try:
            self.set_result(function(*args, **kwargs))
        except BaseException as error:
            self.set_exception(error)


def in_background(function, *args, **kwargs):
    """Makes a blocking call on a thread of its own."""
    pending = Pending()
    threading.Thread(target=pending.settle, args=(function, *args), kwargs=kwargs, daemon=True).start()
    return pending
