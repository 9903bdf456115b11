"""Through a real forward proxy, named by an option or by the environment."""

from pathlib import Path

import pytest

from support.abi import Status
from support.gateways import installed
from support.library import Client, fails
from support.servers import BOARD, board_text
from support.tail import Tail, run_tail
from support.values import updated

PASSWORD = "proxy-pass-5512"


def assert_follows_the_board(client):
    sub = client.listen(BOARD)
    client.call_tool("touch", {"uri": BOARD})
    assert sub.next() == updated(BOARD)


def with_password(proxy, password):
    return proxy.url.replace("//", f"//me:{password}@")


@pytest.fixture
def https_url(nginx, replicas):
    return nginx(before=replicas[:1]).url


def test_plain_http_streams_through_the_proxy_of_the_option(tinyproxy, replicas):
    proxy = tinyproxy()
    assert_follows_the_board(Client.http(replicas[0].url, proxy=proxy.url))
    assert proxy.verbs() == {"POST"}


def test_https_is_tunnelled_through_the_proxy_of_the_option(tinyproxy, https_url, ca):
    proxy = tinyproxy()
    assert_follows_the_board(Client.http(https_url, proxy=proxy.url, ca_file=ca.file))
    assert proxy.verbs() == {"CONNECT"}


def test_the_certificate_is_checked_inside_the_tunnel(tinyproxy, https_url):
    with fails(Status.UNREACHABLE, "certificate"):
        Client.http(https_url, proxy=tinyproxy().url).read(BOARD)


class TestTheEnvironment:
    """Its proxy is never used for loopback, so the processes that these tests start know the server as board.test."""

    @pytest.fixture(autouse=True)
    def _private_host_name(self, monkeypatch, tmp_path):
        (tmp_path / "hosts").write_text("127.0.0.1 board.test\n")
        monkeypatch.setenv("NSS_WRAPPER_HOSTS", str(tmp_path / "hosts"))
        resolver = installed("nss_wrapper", next(Path("/usr/lib").glob("*/libnss_wrapper.so"), None))
        monkeypatch.setenv("LD_PRELOAD", str(resolver))

    @pytest.fixture
    def follow(self, ca):
        def follow(url, *options):
            with Tail(url.replace("127.0.0.1", "board.test"), "--json", "--ca-file", ca.file, *options) as tail:
                assert tail.until("synced")["pushed"]["lists"] == ["tools", "prompts", "resources"]

        return follow

    @pytest.mark.parametrize("variable", ["HTTPS_PROXY", "https_proxy", "ALL_PROXY"])
    def test_it_names_the_proxy_for_https(self, tinyproxy, https_url, follow, monkeypatch, variable):
        proxy = tinyproxy()
        monkeypatch.setenv(variable, proxy.url)
        follow(https_url)
        assert proxy.verbs() == {"CONNECT"}

    def test_it_names_the_proxy_for_http_with_a_password(self, tinyproxy, http_server, follow, monkeypatch):
        proxy = tinyproxy(f"BasicAuth me {PASSWORD}")
        monkeypatch.setenv("http_proxy", with_password(proxy, PASSWORD))
        follow(http_server.url)
        assert proxy.verbs() == {"POST"}

    @pytest.mark.parametrize(("no_proxy", "options"), [("other.test, .test", []), ("other.test", ["--proxy", ""])])
    def test_its_proxy_can_be_left_out(self, tinyproxy, https_url, follow, monkeypatch, no_proxy, options):
        proxy = tinyproxy()
        monkeypatch.setenv("HTTPS_PROXY", proxy.url)
        monkeypatch.setenv("NO_PROXY", no_proxy)
        follow(https_url, *options)
        assert proxy.verbs() == set()

    @pytest.mark.parametrize(
        ("variables", "is_used"),
        [
            ({"http_proxy": "{url}", "NO_PROXY": "board.test:{port}"}, False),
            ({"http_proxy": "{url}", "NO_PROXY": "board.test:1"}, True),
            ({"http_proxy": "{url}", "NO_PROXY": "other.test *.TEST"}, False),
            ({"http_proxy": "{url}", "NO_PROXY": "", "no_proxy": "*"}, False),
            ({"http_proxy": "{url}", "NO_PROXY": "*", "no_proxy": "other.test"}, True),
            ({"http_proxy": "{url}", "HTTP_PROXY": ""}, True),
            ({"http_proxy": "", "HTTP_PROXY": "{url}"}, True),
            ({"http_proxy": "{url}", "HTTP_PROXY": "unusable://", "ALL_PROXY": "unusable://"}, True),
            ({"http_proxy": "{address}"}, True),
            ({"https_proxy": "{url}"}, False),
            ({"HTTP_PROXY": "{url}", "REQUEST_METHOD": "GET"}, False),
            ({"http_proxy": "{url}", "REQUEST_METHOD": "GET"}, True),
        ],
        ids=str,
    )
    def test_its_variables_choose_the_way(self, tinyproxy, http_server, follow, monkeypatch, variables, is_used):
        proxy = tinyproxy()
        for name, value in variables.items():
            address = proxy.url.removeprefix("http://")
            monkeypatch.setenv(name, value.format(url=proxy.url, address=address, port=http_server.port))
        follow(http_server.url)
        assert proxy.verbs() == ({"POST"} if is_used else set())

    def test_the_option_overrides_it(self, tinyproxy, https_url, follow, monkeypatch):
        chosen, passed_over = tinyproxy(), tinyproxy()
        monkeypatch.setenv("HTTPS_PROXY", passed_over.url)
        monkeypatch.setenv("NO_PROXY", "board.test")
        follow(https_url, "--proxy", chosen.url)
        assert (chosen.verbs(), passed_over.verbs()) == ({"CONNECT"}, set())

    @pytest.mark.parametrize("scheme", ["http", "socks5", "htp"], ids=["is down", "is not supported", "is misspelt"])
    def test_the_error_names_a_proxy_that(self, tinyproxy, http_server, monkeypatch, scheme):
        proxy = tinyproxy()
        proxy.kill()
        monkeypatch.setenv("ALL_PROXY", with_password(proxy, PASSWORD).replace("http", scheme))
        said = run_tail(http_server.url.replace("127.0.0.1", "board.test")).stderr
        assert ("proxy" in said, PASSWORD in said, http_server.requests) == (True, False, [])


def test_a_password_in_the_proxys_url_goes_to_the_proxy_alone(tinyproxy, nginx, http_server, ca):
    proxy = tinyproxy(f"BasicAuth me {PASSWORD}")
    for url in (http_server.url, nginx(before=[http_server]).url):
        Client.http(url, proxy=with_password(proxy, PASSWORD), ca_file=ca.file).list_tools()
    assert {request.headers["Proxy-Authorization"] for request in http_server.requests} == {None}


def test_a_proxy_that_wants_a_password_is_named_as_the_cause(tinyproxy, replicas, https_url, ca):
    proxy = tinyproxy(f"BasicAuth me {PASSWORD}")
    for url in (replicas[0].url, https_url):
        with fails(Status.UNAUTHORIZED) as error:
            Client.http(url, proxy=proxy.url, ca_file=ca.file).read(BOARD)
        assert "proxy" in error.message.lower()


def test_a_proxy_that_is_down_is_named_without_its_password_and_not_gone_around(tinyproxy, http_server):
    proxy = tinyproxy()
    proxy.kill()
    with fails(Status.UNREACHABLE, "proxy") as error:
        Client.http(http_server.url, proxy=with_password(proxy, PASSWORD)).list_tools()
    assert PASSWORD not in error.message
    assert http_server.requests == []


def test_a_stream_is_lost_with_its_proxy_and_the_client_recovers(tinyproxy, https_url, ca):
    proxy = tinyproxy()
    client = Client.http(https_url, proxy=proxy.url, ca_file=ca.file)
    sub = client.listen(BOARD)
    proxy.kill()
    with fails(Status.LOST):
        sub.next()
    proxy.start()
    assert client.read(BOARD).text == board_text()


@pytest.mark.parametrize("url", [f"http://me:{PASSWORD}@127.0.0.1:port", f"socks5://me:{PASSWORD}@127.0.0.1:0"])
def test_a_proxy_that_cannot_be_used_is_the_callers_mistake(http_server, url):
    with fails(Status.INVALID, "proxy") as error:
        Client.http(http_server.url, proxy=url).list_tools()
    assert PASSWORD not in error.message
