"""Config files in a folder of the test's own."""

import json

import pytest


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
