"""The log messages that a server sends."""

import pytest

from support.abi import LogLevel
from support.deployments import against, over_both
from support.scripted import META, notification
from support.steps import OLDER
from support.waiting import wait_until


class Log(list):
    """An `on_log` that keeps the server's lines."""

    def __call__(self, level, line):
        if line.startswith("server: "):
            self.append((level, line.removeprefix("server: ")))

    def __bool__(self):
        return True


@against(*over_both("typescript-tasks"), "fastmcp-tasks http")
@pytest.mark.parametrize("revision", [None, OLDER])
def test_a_real_servers_messages_come_from_the_hosts_level_up(real, revision):
    log = Log()
    real.client(on_log=log, log_level=LogLevel.WARN, revision=revision).call_tool("chat")
    wait_until(lambda: len(log) >= 2)
    assert [level for level, _ in log] == [LogLevel.WARN, LogLevel.ERROR]
    assert "a line of warning" in log[0][1]


@pytest.mark.parametrize(
    ("options", "asked"),
    [({}, None), ({"on_log": Log()}, "info"), ({"on_log": Log(), "log_level": LogLevel.WARN}, "warning")],
)
def test_messages_are_asked_for_only_with_a_log_callback(scripted, options, asked):
    current, older, older_without_logging = (scripted("http", revision=each) for each in ("2026-07-28", OLDER, OLDER))
    older.capabilities["logging"] = {}
    for server in (current, older, older_without_logging):
        server.client(**options).list_tools()
    assert current.expect("tools/list").params["_meta"].get(META + "logLevel") == asked
    assert [request.params["level"] for request in older.seen("logging/setLevel")] == ([asked] if asked else [])
    assert older_without_logging.seen("logging/setLevel") == []


def test_a_level_of_the_hosts_own_request_stands(http_server):
    http_server.client(on_log=Log()).request("tools/list", {"_meta": {META + "logLevel": "alert"}})
    assert http_server.expect("tools/list").params["_meta"][META + "logLevel"] == "alert"


def test_a_message_comes_line_by_line_with_its_logger_and_without_secrets(server):
    def chat(request):
        request.send(
            notification("message", level="critical", logger="db", data={"port": 5432}),
            notification("message", level="debug", data="below the level"),
            notification("message", level="info"),
            notification("message", level="notice", data="one\r\n\ntwo sk-5d1c09aa77"),
        )
        server.serve(request)

    server.on("tools/call", chat)
    log, secret = Log(), "sk-5d1c09aa77"
    client = server.client(on_log=log, headers={"X-Api-Key": secret}, env={"API_KEY": secret})
    assert client.call_tool("tool").text == "tool"
    wait_until(lambda: len(log) >= 3)
    assert log[:2] == [(LogLevel.ERROR, 'db: {"port": 5432}'), (LogLevel.INFO, "one")]
    assert log[2][1].startswith("two ") and secret not in log[2][1]


def test_an_older_server_may_log_on_its_stream_of_notifications(scripted):
    server, log = scripted("http", revision=OLDER), Log()
    server.capabilities["logging"] = {}
    server.client(on_log=log).list_tools()
    (session,) = server.sessions.values()
    wait_until(lambda: session.stream)
    with server.notifying:
        session.stream.send(notification("message", level="warning", data="the disk is full"))
    assert wait_until(lambda: list(log)) == [(LogLevel.WARN, "the disk is full")]
