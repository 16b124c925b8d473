"""Help, and the reference that is made from it."""

import io
import os
import re
import shlex
import sys
from pathlib import Path
from unittest.mock import patch

import pytest

from pdx.cli.framework import tree
from pdx.cli.framework.help import doc, parameters
from tests.cli.contract_table import HELP

ROOT = Path(__file__).parents[3]
COMMANDS = {path: command for tool in tree.TOOLS for path, command in tree.walk(tool)}


def calls_in(script):
    """The argument lists of our own tools in some lines of shell."""
    for line in script.replace("\\\n", " ").splitlines():
        if found := re.search(r"(?:^|\| |\$\(|&& |=\S+ )((?:pdx|pithos|pandora-spawn) .*)", line):
            lexer = shlex.shlex(found[1], posix=True, punctuation_chars=True)
            lexer.whitespace_split = True
            words = list(lexer)
            end = next((i for i, word in enumerate(words) if word and word[0] in "<>|&;)"), None)
            yield words[:end]


def parse(words):
    """Parse a call as the command would, without running it. Returns the command's path."""
    path = max((p for p in COMMANDS if words[: len(p.split())] == p.split()), key=len)
    with patch.dict(os.environ), patch.object(sys, "stdout", io.StringIO()):
        COMMANDS[path].make_context(path, words[len(path.split()) :])
    return path


@pytest.mark.parametrize("path", COMMANDS)
def test_every_command_shows_an_example_that_parses(cli, path):
    example = doc(COMMANDS[path]).example
    assert path in [parse(words) for words in calls_in(example)]
    shown = cli.run(*path.split(), "--help").stdout
    assert shown.startswith(f"Usage: {path}")
    assert shown.splitlines()[-len(example.splitlines()) :] == [
        f"  {line}" if line else "" for line in example.splitlines()
    ]


def test_every_parameter_is_explained():
    bare = [(path, p.name) for path, c in COMMANDS.items() for p in parameters(c) if not p.help]
    assert bare == []


def test_pdx_help_groups_every_command_by_purpose(cli):
    shown = cli.run("pdx", "--help").stdout
    assert "\nMore:" not in shown, "Name the new command in _PDX_SECTIONS, in cli/help.py."
    listed = re.findall(r"(?m)^  ([a-z][a-z-]*)  ", shown)
    assert sorted(listed) == sorted(tree.children(tree.root("pdx")))
    assert cli.run("pdx").stdout == shown


@pytest.mark.parametrize("tool", ["pdx", "pithos"])
def test_help_json_is_the_whole_visible_tree(cli, tool):
    pending, leaves = [cli.json(tool, "--help-json")], []
    while pending:
        node = pending.pop()
        assert list(node) == list(HELP)
        assert node["usage"].startswith(node["path"])
        assert node["description"]
        pending += node["subcommands"]
        leaves += [] if node["subcommands"] else [node["path"]]
    assert sorted(leaves) == sorted(path for path in COMMANDS if path.split()[0] == tool)
    assert "pdx daemon run" not in leaves


@pytest.mark.parametrize("page", ["tasks.md", "moving-from-the-original.md"])
def test_the_commands_in_the_manual_parse(page):
    blocks = re.findall(r"(?s)```sh\n(.*?)```", (ROOT / "docs" / page).read_text())
    assert [parse(words) for block in blocks for words in calls_in(block)]


def test_the_command_reference_is_current(box):
    box.run(sys.executable, ROOT / "scripts/generate_docs.py", "--check")


def test_a_stale_reference_fails_the_check(box):
    page = box.root / "commands.md"
    page.write_text("# Commands\n")
    done = box.run(sys.executable, ROOT / "scripts/generate_docs.py", "--check", page, check=False)
    assert (done.returncode, page.read_text()) == (1, "# Commands\n")
    assert "is stale" in done.stderr
