"""nginx between the host and a real server: buffering, cutting idle streams, and reloading."""

import contextlib
import signal

import pytest

from remote.conftest import _no_settings_of_this_machine, ca, stack  # noqa: F401 (fixtures)
from support.abi import Status
from support.board import complete, until_board
from support.gateways import Nginx
from support.library import Client, fails
from support.servers import BOARD, TASKS, HttpServer, board_text
from support.steps import drain, synced_watch
from support.values import OFFLINE, items, updated
from support.waiting import wait_until

HTTP1, HTTP2 = "", "http2"
over_both_protocols = pytest.mark.parametrize("protocol", [HTTP1, HTTP2], ids=["http1", "http2"])

# The SDKs' servers ask nginx not to buffer, with a header.
BUFFERING = "proxy_buffering on; proxy_ignore_headers X-Accel-Buffering;"
IDLE_TIMEOUT = "proxy_read_timeout 3s;"


class ReloadingNginx(Nginx):
    """Runs with workers. After a reload the old one keeps its streams."""

    processes = "error_log notices notice;"

    def reload(self):
        before = self._retirements()
        self._process.send_signal(signal.SIGHUP)
        wait_until(lambda: self._retirements() > before, "the old worker to retire")

    def kill(self):
        """SIGKILL would leave the workers behind."""
        self._process.terminate()
        self._process.wait()

    def _retirements(self):
        return (self.folder / "notices").read_text().count("gracefully shutting down")


class ImpatientNginx(ReloadingNginx):
    """After a reload the old worker cuts its streams."""

    processes = f"{ReloadingNginx.processes} worker_shutdown_timeout 100ms;"


@pytest.fixture
def origin(stack):  # noqa: F811
    return stack.enter_context(HttpServer("rust"))


@pytest.fixture
def direct(origin):
    """A client that does not go through nginx."""
    return Client.http(origin.url)


@pytest.fixture
def behind_nginx(stack, tmp_path, ca, origin):  # noqa: F811
    """Starts nginx. Gives it, and a client of it."""

    def start(protocol, directives="", kind=Nginx):
        location = f"location = /mcp {{ proxy_pass http://replicas; {directives} }}"
        gateway = kind(tmp_path, [origin], ca.issue("127.0.0.1"), location, protocol)
        return stack.enter_context(contextlib.closing(gateway)), Client.http(gateway.url, ca_file=ca.file)

    return start


def test_a_buffered_acknowledgement_is_a_timeout_that_names_buffering_and_a_watch_polls(behind_nginx, direct):
    _, client = behind_nginx(HTTP1, BUFFERING)
    watch = client.watch(BOARD)
    assert client.read(BOARD).text == board_text()
    with fails(Status.TIMEOUT, "buffering", "proxy_buffering off"):
        client.listen(BOARD, timeout_ms=1000)
    assert OFFLINE not in watch.until_synced()
    assert watch.polled() == items(BOARD)
    complete(direct, "design")
    assert watch.next() == updated(BOARD)


def test_over_http2_buffering_lets_the_acknowledgement_through_and_so_it_does_the_changes(behind_nginx, direct):
    _, client = behind_nginx(HTTP2, BUFFERING)
    sub = client.listen(BOARD)
    complete(direct, "design")
    assert sub.next() == updated(BOARD)


@over_both_protocols
def test_an_idle_timeout_loses_a_subscription_and_a_watch_catches_up(behind_nginx, direct, protocol):
    _, client = behind_nginx(protocol, IDLE_TIMEOUT)
    sub, watch = client.listen(BOARD), synced_watch(client, BOARD, fetch=True)
    watch.until(OFFLINE)
    events, ending = drain(sub)
    assert (events, ending.status, ending.retryable) == ([], Status.LOST, True)
    complete(direct, "design")
    until_board(watch, "design")


@over_both_protocols
def test_a_stream_outlives_reloads_and_requests_move_to_the_new_worker(behind_nginx, direct, protocol):
    gateway, client = behind_nginx(protocol, kind=ReloadingNginx)
    sub = client.listen(BOARD)
    for count, task in enumerate(TASKS, 1):
        gateway.reload()
        complete(direct, task)
        assert sub.next() == updated(BOARD)
        assert client.read(BOARD).text == board_text(*TASKS[:count])


@over_both_protocols
def test_a_reload_that_cuts_streams_loses_a_subscription_and_a_watch_catches_up(behind_nginx, direct, protocol):
    gateway, client = behind_nginx(protocol, kind=ImpatientNginx)
    sub, watch = client.listen(BOARD), synced_watch(client, BOARD, fetch=True)
    for count, task in enumerate(TASKS, 1):
        gateway.reload()
        complete(direct, task)
        until_board(watch, *TASKS[:count])
    assert drain(sub)[1].status == Status.LOST
