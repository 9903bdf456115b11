"""Config files in a folder of the test's own."""

import json
import sys
from types import SimpleNamespace

import pytest

from support.abi import Status
from support.library import Client, fails

REPORTER = """#!{python} -IS
import json, os, sys
json.dump({{"args": sys.argv[1:], "env": dict(os.environ), "cwd": os.getcwd()}}, open({report!r}, "w"))
"""


@pytest.fixture(autouse=True)
def _environment(monkeypatch, tmp_path):
    for name, value in {"SET": "value", "EMPTY": "", "AGAIN": "${SET}", "HOME": str(tmp_path / "home")}.items():
        monkeypatch.setenv(name, value)
    for name in ("UNSET", "CLAUDE_PROJECT_DIR", "CLAUDE_PLUGIN_ROOT"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def write(tmp_path):
    """Writes bytes, text or JSON, and returns the path."""

    def write(contents, name="config.json"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = json.dumps(contents, indent=2) if isinstance(contents, dict | list) else contents
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write


@pytest.fixture
def entry(write):
    """Writes a file with one server."""
    return lambda file="config.json", **fields: write({"mcpServers": {"only": fields}}, file)


@pytest.fixture
def reporter(write, tmp_path):
    """A command that notes its arguments, environment and folder, and exits."""
    path = write(REPORTER.format(python=sys.executable, report=str(tmp_path / "report.json")), "bin/reporter")
    path.chmod(0o755)
    return str(path)


@pytest.fixture
def run(tmp_path):
    """Opens a server whose command is the reporter, and returns what that noted."""

    def run(path, name=None, **options):
        report = tmp_path / "report.json"
        report.unlink(missing_ok=True)
        with fails(Status.UNREACHABLE):
            Client.config(path, name, **options).list_tools()
        return SimpleNamespace(**json.loads(report.read_text()))

    return run


@pytest.fixture
def launch(entry, reporter, run):
    """Runs the reporter from an entry with these fields."""
    return lambda options=None, **fields: run(entry(command=reporter, **fields), **(options or {}))
