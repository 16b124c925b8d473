"""The manual's links and source paths lead somewhere, and every page can be reached."""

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


TOPS = ("src", "tests", "scripts", "resources", "docs", "specs")
FILES = [
    path.relative_to(ROOT).as_posix() + "/" * path.is_dir()
    for top in TOPS
    for path in (ROOT / top, *(ROOT / top).rglob("*"))
    if not {"__pycache__", "node_modules"} & set(path.parts)
]
FOLDERS = {*TOPS, *(path.name for path in (ROOT / "src/pdx").iterdir())}


def missing_paths(text):
    """A page may give only the end of a path. One with a word in capitals is a pattern."""
    spans = re.findall(r"`([a-z0-9_./-]+)`", re.sub(r"(?s)```.*?```", "", text))
    paths = [
        span
        for span in spans
        if span.endswith((".py", ".ts")) or ("/" in span and span.split("/")[0] in FOLDERS)
    ]
    return [
        path
        for path in paths
        if not any(f"/{name}".endswith((f"/{path}", f"/{path}/")) for name in FILES)
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_source_path_exists(page):
    assert missing_paths(page.read_text()) == []


def test_a_path_that_is_gone_is_seen():
    text = "`cli/tree.py`, `framework/tree.py`, `store/gone/`, `store/graph/`, `hosts/NAME/`, `a/b`"
    assert missing_paths(text) == ["cli/tree.py", "store/gone/"]


@pytest.mark.parametrize(("index", "folder"), [("README.md", "docs"), ("specs/README.md", "specs")])
def test_every_page_is_in_its_index(index, folder):
    pages = {page.resolve() for page in (ROOT / folder).glob("*.md") if page.name != "README.md"}
    assert pages - links(ROOT / index) == set()
