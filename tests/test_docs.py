"""The manual's links lead somewhere, and every page can be reached."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("specs/*.md")])


def links(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text())
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    return {(page.parent / target).resolve() for target in targets}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_to_a_file(page):
    assert [str(target) for target in links(page) if not target.exists()] == []


@pytest.mark.parametrize(("index", "folder"), [("README.md", "docs"), ("specs/README.md", "specs")])
def test_every_page_is_in_its_index(index, folder):
    pages = {page.resolve() for page in (ROOT / folder).glob("*.md") if page.name != "README.md"}
    assert pages - links(ROOT / index) == set()
