"""Real nginx and tinyproxy, each on a loopback port of its own."""

import os
import shutil
import socket
import subprocess
from collections import namedtuple

import pytest

from support.waiting import wait_until

Served = namedtuple("Served", "connection protocol replica")

NGINX_CONFIG = """
daemon off;
{processes}
pid nginx.pid;
events {{ worker_connections 4096; }}
http {{
  client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp; uwsgi_temp_path temp; scgi_temp_path temp;
  log_format served '$connection $server_protocol $upstream_addr';
  access_log log served;
  upstream replicas {{ {replicas} }}
  server {{
    listen 127.0.0.1:{port} ssl {protocol};
    ssl_certificate {certificate};
    ssl_certificate_key {certificate};
    proxy_http_version 1.1;
    proxy_buffering off;
    proxy_read_timeout 1h;
    proxy_set_header Host 127.0.0.1:$server_port;
    {directives}
    location / {{ proxy_pass http://replicas; }}
  }}
}}
"""

TINYPROXY_CONFIG = """
Listen 127.0.0.1
Port {port}
LogFile "{folder}/log"
LogLevel Connect
{directives}
"""


def installed(name, found):
    """Returns `found`. Without it the test is skipped, which in CI is a failure."""
    if not found:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{name} is not installed")
    return found


def _program(name):
    return installed(name, shutil.which(name) or shutil.which(name, path="/usr/sbin"))


class Gateway:
    def __init__(self, folder, template, command, **settings):
        self.folder = folder
        # Bound but never listening, so that nobody else is given the port before the program binds it too.
        self._reservation = socket.socket()
        self._reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._reservation.bind(("127.0.0.1", 0))
        self.port = self._reservation.getsockname()[1]
        (folder / "config").write_text(template.format(folder=folder, port=self.port, **settings))
        self._command = [*command, "-c", folder / "config"]
        self.start()

    def start(self):
        self._process = subprocess.Popen(self._command)
        wait_until(self._accepts, f"{self._command[0]} to listen")

    def _accepts(self):
        assert self._process.poll() is None, f"{self._command} has exited"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def kill(self):
        self._process.kill()
        self._process.wait()

    def close(self):
        self.kill()
        self._reservation.close()

    def _log(self):
        return (self.folder / "log").read_text().splitlines()


class Nginx(Gateway):
    """Ends TLS, and takes the replicas in turn."""

    processes = "master_process off;"

    def __init__(self, folder, replicas, certificate, directives="", protocol="http2"):
        upstream = "".join(f"server 127.0.0.1:{replica.port} max_fails=0;" for replica in replicas)
        settings = {"replicas": upstream, "certificate": certificate, "directives": directives, "protocol": protocol}
        super().__init__(folder, NGINX_CONFIG, [_program("nginx"), "-p", folder], processes=self.processes, **settings)
        self.url = f"https://127.0.0.1:{self.port}/mcp"

    def served(self, count):
        """Waits until that many requests have ended, and returns them."""
        wait_until(lambda: len(self._log()) >= count, f"{count} requests to end")
        return [Served(*line.split(maxsplit=2)) for line in self._log()]


class Tinyproxy(Gateway):
    def __init__(self, folder, directives=""):
        super().__init__(folder, TINYPROXY_CONFIG, [_program("tinyproxy"), "-d"], directives=directives)
        self.url = f"http://127.0.0.1:{self.port}"

    def verbs(self):
        """The HTTP methods that it has been sent. It logs each before it acts."""
        return {line.split("): ")[1].split()[0] for line in self._log() if "Request (file descriptor" in line}
