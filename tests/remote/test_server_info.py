"""What a server says of itself."""

import pytest

from support.deployments import against, over_both
from support.scripted import CURRENT


@against(*over_both("travel"))
@pytest.mark.parametrize("revision", [CURRENT, "2025-06-18"])
def test_name_version_instructions_and_capabilities_can_be_read(real, revision):
    about = real.client(revision=revision).server_info().server
    assert (about.name, about.version, about.instructions) == ("travel", "3.1.4", "Book early.")
    assert about.revision == revision
    assert "tools" in about.capabilities


def test_a_server_need_not_give_its_name(server, client):
    server.on("server/discover", lambda request: request.answer({"supportedVersions": [CURRENT], "capabilities": {}}))
    about = client.server_info().server
    assert (about.name, about.version, about.revision, about.capabilities) == (None, None, CURRENT, {})
