import pytest

from support.scripted import CURRENT
from support.steps import OLDER


@pytest.fixture(params=[CURRENT, OLDER])
def any_server(request, scripted, transport):
    """A scripted server of each generation, over each transport."""
    return scripted(transport, revision=request.param)
