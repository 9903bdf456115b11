"""A host's view of a task and of its questions, and a scripted server's side of a task."""

import queue
from types import SimpleNamespace

from support.scripted import META
from support.waiting import PATIENCE_S, Pending

TASKS = META + "tasks"
TASK_ID = "task-1"
QUESTION = {"method": "elicitation/create", "params": {"message": "Who?", "requestedSchema": {"type": "object"}}}
ADA = {"action": "accept", "content": {"name": "Ada"}}


def declares_tasks(request):
    return TASKS in request.params["_meta"][META + "clientCapabilities"].get("extensions", {})


class Reports:
    """An `on_task` that keeps what it is told."""

    def __init__(self):
        self.seen = []
        self._unread = queue.SimpleQueue()

    def __call__(self, task_id, status, message):
        self.task_id = task_id
        self.seen.append((status, message))
        self._unread.put((status, message))

    def wait_for(self, status, message=None):
        """Gives the task's id."""
        while self._unread.get(timeout=PATIENCE_S) != (status, message):
            pass
        return self.task_id


class Forms:
    """An `on_input` whose questions the test answers. Each has `reply`, `tag`, `params` and the future `withdrawn`."""

    def __init__(self):
        self.count = 0
        self._opened = queue.SimpleQueue()

    def __call__(self, _method, params, reply):
        form = SimpleNamespace(reply=reply, tag=reply.tag, params=params, withdrawn=Pending())
        reply.on_end(form.withdrawn.set_result)
        self.count += 1
        self._opened.put(form)

    def next(self):
        return self._opened.get(timeout=PATIENCE_S)


class ScriptedTask:
    """Makes a task of every tool call, and answers `tasks/get` with its state."""

    def __init__(self, server, poll_interval_ms=1, pushes=False, **fields):
        self._server = server
        self._lasting = {"taskId": TASK_ID, "ttlMs": None, "pollIntervalMs": poll_interval_ms, **fields}
        self.become("working")
        server.honor = lambda asked: asked if pushes else {}
        server.on("tools/call", self.create)
        server.on("tasks/get", self.get)
        for method in ("tasks/update", "tasks/cancel"):
            server.answers(method, {"resultType": "complete"})

    def create(self, request):
        request.answer({"resultType": "task", **self._lasting, "status": "working"})

    def get(self, request):
        request.answer({"resultType": "complete", **self.state})

    def become(self, status, **fields):
        self.state = {**self._lasting, "status": status, **fields}

    def ask(self, *keys):
        self.become("input_required", inputRequests=dict.fromkeys(keys, QUESTION))

    def complete(self, text="done"):
        self.become("completed", result={"content": [{"type": "text", "text": text}]})

    def push(self, stream):
        stream.send(stream.stamped("tasks", **self.state))

    def wait_for_polls(self, count):
        """Returns once the client has dealt with that many answers to polls that it had not yet sent."""
        sent = self._server.seen("tasks/get")
        for _ in range(count + 1):
            while self._server.expect("tasks/get") in sent:
                pass
