"""A server's questions take a bounded number of the host's threads, and no bound keeps a question from its answer."""

import contextlib
import threading
from pathlib import Path

import pytest

from support.scripted import notification
from support.steps import BOARD, OLDER, catch_up
from support.waiting import PATIENCE_S, wait_until

CALL = "tools/call"
MOST_CALLBACK_THREADS = 512
MOST_INPUT_THREADS = 256
QUESTION = {"method": "elicitation/create", "params": {}}


def callback_threads():
    count = 0
    for thread in Path("/proc/self/task").iterdir():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            count += (thread / "comm").read_text() == "mcp-callback\n"
    return count


class Gate:
    """A callback that blocks until the gate is opened."""

    def __init__(self):
        self.entered = []
        self.opened = threading.Event()

    def __call__(self, *arguments):
        self.entered.append(arguments)
        self.opened.wait(2 * PATIENCE_S)


@pytest.fixture
def gate():
    gate = Gate()
    yield gate
    gate.opened.set()


def ask(stream, number):
    stream.send({"jsonrpc": "2.0", "id": number, "method": QUESTION["method"], "params": {"number": number}})


def block_every_input_thread(scripted, gate, questions):
    """An older server asks and cancels, so its bound on open requests never holds it back."""
    server = scripted("stdio", revision=OLDER)
    server.hold(CALL)
    client = server.client(on_input=gate)
    client.start.call_tool("tool")
    stream = server.expect(CALL)
    for number in range(questions):
        ask(stream, number)
        if number < MOST_INPUT_THREADS:
            wait_until(lambda asked=number: len(gate.entered) > asked)
        elif number % 50 == 0:
            catch_up(client)
        stream.send(notification("cancelled", requestId=number))
    catch_up(client)
    return stream


def test_six_hundred_cancelled_questions_stay_within_the_bound_and_those_that_waited_are_never_put(scripted, gate):
    stream = block_every_input_thread(scripted, gate, 600)
    # The other one waits for the call's result.
    assert callback_threads() == MOST_INPUT_THREADS + 1
    ask(stream, 600)
    gate.opened.set()
    wait_until(lambda: len(gate.entered) > MOST_INPUT_THREADS)
    assert [params["number"] for _, params, _ in gate.entered] == [*range(MOST_INPUT_THREADS), 600]


def test_a_token_and_input_are_asked_for_while_every_callback_thread_is_blocked(stdio_server, http_server, gate):
    blocker = stdio_server.client()
    stdio_server.hold(CALL)
    for _ in range(MOST_CALLBACK_THREADS):
        blocker.start.call_tool("tool").add_done_callback(gate)
    for _ in range(MOST_CALLBACK_THREADS):
        stdio_server.serve(stdio_server.expect(CALL))
    wait_until(lambda: len(gate.entered) == MOST_CALLBACK_THREADS)

    question = {"resultType": "input_required", "inputRequests": {"sure": QUESTION}}
    http_server.once(CALL, lambda request: request.answer(question))
    client = http_server.client(
        on_token=lambda _challenge, reply: reply.send("token"),
        on_input=lambda _method, _params, reply: reply.send({"action": "accept"}),
    )
    assert client.call_tool("tool").text == "tool"
    assert len(http_server.seen(CALL)) == 2


def test_a_token_is_asked_for_while_every_input_thread_is_blocked(scripted, http_server, gate):
    block_every_input_thread(scripted, gate, MOST_INPUT_THREADS)
    http_server.resources[BOARD] = "board"
    assert http_server.client(on_token=lambda _challenge, reply: reply.send("token")).read(BOARD).text == "board"
