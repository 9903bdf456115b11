"""Whom the client trusts, how it proves who it is, and what it says when either fails."""

import shutil
from datetime import UTC, datetime, timedelta

import pytest
from cryptography.hazmat.primitives import serialization

from support.abi import Status
from support.library import Client, fails
from support.servers import BOARD, board_text
from support.tail import Tail, run_tail
from support.values import OFFLINE, updated

NOW = datetime.now(UTC)
DAY = timedelta(days=1)


def demanding_a_certificate_from(ca):
    return f"ssl_verify_client on; ssl_client_certificate {ca.file};"


@pytest.mark.parametrize("protocol", ["http2", ""], ids=["HTTP/2", "HTTP/1.1"])
@pytest.mark.parametrize("version", ["TLSv1.2", "TLSv1.3"])
def test_a_change_arrives_over_https(nginx, replicas, ca, protocol, version):
    gateway = nginx(f"ssl_protocols {version};", before=replicas[:1], protocol=protocol)
    client = Client.http(gateway.url, ca_file=ca.file)
    sub = client.listen(BOARD)
    client.call_tool("complete_task", {"board": "sprint", "task": "design"})
    assert sub.next() == updated(BOARD)
    assert client.read(BOARD).text == board_text("design")


def test_a_chain_through_an_intermediate_is_trusted_by_host_name(nginx, ca):
    gateway = nginx(certificate=ca.issue_through_intermediate("localhost"))
    assert Client.http(f"https://localhost:{gateway.port}/mcp", ca_file=ca.file).read(BOARD).text == board_text()


def test_a_ca_file_may_hold_several_certificates(nginx, ca, other_ca, tmp_path):
    bundle = tmp_path / "bundle.pem"
    bundle.write_text(f"# Ours\n{other_ca.file.read_text()}\n# Theirs\n{ca.file.read_text()}", newline="\r\n")
    assert Client.http(nginx().url, ca_file=bundle).read(BOARD).text == board_text()


def test_one_clients_ca_file_is_not_trusted_by_another(nginx, ca):
    gateway = nginx()
    Client.http(gateway.url, ca_file=ca.file).read(BOARD)
    with fails(Status.UNREACHABLE, "certificate"):
        Client.http(gateway.url).read(BOARD)


class TestTheStoreOfTheSystem:
    """OpenSSL's variables move the store, so the machine's own is left alone. It is read once in a process."""

    def test_a_companys_ca_in_its_file_is_trusted(self, nginx, ca, monkeypatch):
        monkeypatch.setenv("SSL_CERT_FILE", str(ca.file))
        with Tail(nginx().url) as tail:
            assert tail.words().startswith("connected sprint-board")

    def test_a_companys_ca_in_its_folder_is_trusted(self, nginx, ca, monkeypatch, tmp_path):
        shutil.copy(ca.file, tmp_path)
        monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))
        with Tail(nginx().url) as tail:
            assert tail.words().startswith("connected sprint-board")

    def test_a_ca_file_adds_to_it(self, nginx, ca, other_ca, monkeypatch):
        monkeypatch.setenv("SSL_CERT_FILE", str(ca.file))
        with Tail(nginx().url, "--ca-file", other_ca.file) as tail:
            assert tail.words().startswith("connected sprint-board")

    def test_without_one_a_ca_file_and_plain_http_still_work(self, nginx, replicas, ca, monkeypatch, tmp_path):
        monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))
        for arguments in ([nginx().url, "--ca-file", ca.file], [replicas[0].url]):
            with Tail(*arguments) as tail:
                assert tail.words().startswith("connected sprint-board")

    def test_without_one_https_fails_with_the_reason(self, nginx, monkeypatch, tmp_path):
        monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))
        run = run_tail(nginx().url)
        assert run.returncode == 3
        assert "certificate" in run.stderr


def test_an_unknown_issuer_is_named_with_the_remedy(nginx, other_ca):
    with fails(Status.UNREACHABLE, "certificate", "trusted", "ca_file"):
        Client.http(nginx().url, ca_file=other_ca.file).read(BOARD)


@pytest.mark.parametrize(
    ("name", "validity", "words"),
    [
        ("127.0.0.1", {"not_before": NOW - 2 * DAY, "not_after": NOW - DAY}, ["expired"]),
        ("127.0.0.1", {"not_before": NOW + DAY, "not_after": NOW + 2 * DAY}, ["not valid yet"]),
        ("elsewhere.test", {}, ["127.0.0.1", "elsewhere.test"]),
    ],
    ids=["expired", "not valid yet", "for another host"],
)
def test_a_bad_certificate_says_what_is_wrong_and_nothing_is_sent(nginx, ca, http_server, name, validity, words):
    gateway = nginx(certificate=ca.issue(name, **validity), before=[http_server])
    with fails(Status.UNREACHABLE, "certificate", *words):
        Client.http(gateway.url, ca_file=ca.file).read(BOARD)
    assert http_server.requests == []


def test_a_cas_certificate_used_as_the_servers_own_is_explained(nginx, ca):
    with fails(Status.UNREACHABLE, "certificate", "self-signed"):
        Client.http(nginx(certificate=ca.issue_self_signed()).url, ca_file=ca.file).read(BOARD)


def test_a_watch_gives_a_certificate_failure_as_its_reason(nginx):
    event = Client.http(nginx().url).watch(BOARD).next()
    assert event == OFFLINE
    assert "certificate" in event.error.message


def test_https_to_a_port_without_tls_says_so(replicas):
    with fails(Status.UNREACHABLE, "TLS"):
        Client.http(replicas[0].url.replace("http:", "https:")).read(BOARD)


def test_a_client_certificate_is_presented_from_one_file_or_two(nginx, ca, other_ca):
    gateway = nginx(demanding_a_certificate_from(other_ca))
    certificate, key = other_ca.issue_apart("client.test")
    for files in ({"cert_file": certificate, "key_file": key}, {"cert_file": other_ca.issue("client.test")}):
        assert Client.http(gateway.url, ca_file=ca.file, **files).read(BOARD).text == board_text()


def test_a_server_that_wants_a_client_certificate_is_heard_saying_so(nginx, ca):
    gateway = nginx(demanding_a_certificate_from(ca))
    with fails(Status.REJECTED, "certificate") as error:
        Client.http(gateway.url, ca_file=ca.file).listen(BOARD)
    assert error.http_status == 400


@pytest.mark.parametrize("option", ["ca_file", "cert_file"])
@pytest.mark.parametrize("contents", [None, "no PEM here"], ids=["missing", "not PEM"])
def test_a_file_that_is_no_certificate_is_named(nginx, tmp_path, option, contents):
    path = tmp_path / "given.pem"
    if contents:
        path.write_text(contents)
    with fails(Status.INVALID, str(path)):
        Client.http(nginx().url, **{option: path}).read(BOARD)


def test_a_key_that_is_not_the_certificates_is_refused(nginx, ca):
    (certificate, _), (_, key) = ca.issue_apart("one.test"), ca.issue_apart("two.test")
    with fails(Status.INVALID, "key"):
        Client.http(nginx().url, ca_file=ca.file, cert_file=certificate, key_file=key).read(BOARD)


def test_a_key_under_a_passphrase_is_refused_as_encrypted(nginx, ca):
    certificate, key = ca.issue_apart("client.test")
    locked = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.BestAvailableEncryption(b"x")
    key.write_bytes(serialization.load_pem_private_key(key.read_bytes(), None).private_bytes(*locked))
    with fails(Status.INVALID, str(key), "encrypted"):
        Client.http(nginx().url, ca_file=ca.file, cert_file=certificate, key_file=key).read(BOARD)
