"""Typer's private names stay in the one file that is checked when its pin moves."""

import ast
import re
from pathlib import Path

import pytest

import pdx

SOURCE = Path(pdx.__file__).parent
ALLOWED = {"cli/framework/typer_private.py"}


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


def private_uses(code):
    """Private imports from typer, and private attributes that the code does not own."""
    nodes = list(ast.walk(ast.parse(code)))
    paths = []
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            paths += [f"{start}{each.name}".split(".") for each in node.names]
    found = [".".join(path) for path in paths if path[0] == "typer" and any(map(is_private, path))]
    own = {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
    own |= {
        node.attr
        for node in attributes
        if isinstance(node.ctx, ast.Store) and ast.unparse(node.value) == "self"
    }
    return found + [
        node.attr for node in attributes if is_private(node.attr) and node.attr not in own
    ]


def test_only_one_file_uses_them():
    sources = {str(file.relative_to(SOURCE)): file.read_text() for file in SOURCE.rglob("*.py")}
    users = [name for name, code in sources.items() if re.search("(from|import) .*typer", code)]
    assert {name for name in users if private_uses(sources[name])} == ALLOWED


@pytest.mark.parametrize(
    "code",
    [
        "from typer._click import Context",
        "from typer import _click",
        "import typer._coercion",
        "typer._click.Context",
        "ctx._protected_args = []",
        "self._runtime_param",
    ],
)
def test_each_way_of_using_one_is_seen(code):
    assert private_uses(code)
