"""CMake's FetchContent on the repository. Each build leaves out features, which tests those as well."""

import pytest

from support.consumer import QUICK_BUILD, Consumer, snapshot_repository
from support.programs import ROOT, assert_runs_the_sprint, fresh_board, run

pytestmark = pytest.mark.timeout(1200)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    return snapshot_repository(tmp_path_factory.mktemp("repository"))


@pytest.fixture(scope="module")
def sprints_with(repository, tmp_path_factory):
    """Builds the sprint against both libraries. One folder serves every test, so that common crates compile once."""
    consumer = Consumer(tmp_path_factory.mktemp("consumer"))

    def build(**options):
        consumer.configure(REPOSITORY=repository, **options)
        consumer.compile(**QUICK_BUILD)
        return consumer.build / "sprint", consumer.build / "sprint-static"

    return build


def test_without_http_a_command_works_and_a_url_is_refused(sprints_with):
    for sprint in sprints_with(MCP_LISTEN_HTTP="OFF"):
        assert_runs_the_sprint(sprint)
        with fresh_board("http") as [url], pytest.raises(AssertionError, match=r"MCP_INVALID: .*`http` feature"):
            run(sprint, url)


def test_without_tls_http_works_and_https_is_refused(sprints_with):
    for sprint in sprints_with(MCP_LISTEN_HTTP="ON", MCP_LISTEN_TLS="OFF"):
        assert_runs_the_sprint(sprint, transport="http")
        with fresh_board("http") as [url], pytest.raises(AssertionError, match=r"MCP_INVALID: .*`tls` feature"):
            run(sprint, url.replace("http:", "https:"))


def test_the_manual_shows_the_project_that_is_built_here():
    shown = (ROOT / "docs/installing.md").read_text().split("```cmake\n")[1].split("```")[0]
    assert shown in (ROOT / "tests/packaging/consumer/CMakeLists.txt").read_text()
