"""The benchmark's server, behind each transport."""

# The tests' helpers have no types.
# mypy: disable-error-code="import-not-found"

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

from support.certificates import Authority
from support.gateways import Nginx

from .clients import ROOT
from .process import running

SERVER = str(ROOT / "target/peers/release/bench-server")
DIRECT = ("http", "stdio")
# The HTTP version that nginx has to have spoken with the client.
THROUGH_NGINX = {"https": "HTTP/1.1", "h2": "HTTP/2.0"}
TRANSPORTS = (*DIRECT, *THROUGH_NGINX)


class WrongProtocolError(Exception):
    pass


@dataclass(frozen=True)
class Target:
    """What a client connects to: a URL, or the command that it starts."""

    address: str
    env: dict[str, str] = field(default_factory=dict)


def has_nginx() -> bool:
    return bool(shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin"))


@contextmanager
def serving(transport: str) -> Iterator[Target]:
    if transport == "stdio":
        yield Target(SERVER)
        return
    with running([SERVER, "--http"], {}) as server:
        url = server.stdout.readline().strip()
        if transport == "http":
            yield Target(url)
        else:
            with _nginx(url, transport) as target:
                yield target


@contextmanager
def _nginx(url: str, transport: str) -> Iterator[Target]:
    with TemporaryDirectory() as folder:
        authority = Authority(Path(folder))
        protocol = "http2" if transport == "h2" else ""
        with closing(Nginx(Path(folder), [urlsplit(url)], authority.issue("127.0.0.1"), protocol=protocol)) as nginx:
            yield Target(nginx.url, {"SSL_CERT_FILE": str(authority.file)})
            spoken = {request.protocol for request in nginx.served(1)}
            if spoken != {THROUGH_NGINX[transport]}:
                raise WrongProtocolError(f"nginx spoke {spoken}, and not {transport}")
