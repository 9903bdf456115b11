"""The docs show real code, and their links lead somewhere."""

import re
import textwrap

import pytest

from support.abi import ROOT

PAGES = sorted(page for pattern in ("*.md", "docs/*.md", "*/README.md", "*/*/README.md") for page in ROOT.glob(pattern))
PAGES = [page for page in PAGES if "target" not in page.relative_to(ROOT).parts]


@pytest.mark.parametrize(
    ("page", "example"),
    [("README.md", "watch.c"), ("docs/tasks.md", "task.c"), ("docs/listen-or-watch.md", "collection.c")],
)
def test_a_pages_code_is_the_example_that_the_tests_run(page, example):
    (shown,) = re.findall(r"```c\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert textwrap.indent(shown, "  ") in (ROOT / "examples" / example).read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_to_a_file(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
