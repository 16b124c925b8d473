"""Public JSON is built as TypedDicts. These are the ways round mypy's check of them."""

import ast
from pathlib import Path

import pytest

import pdx

SOURCE = Path(pdx.__file__).parent
# What builds, passes on or renders public JSON.
TYPED = [
    *("views/**/*.py", "web/*.py", "intake/*.py", "scheduling/*.py", "recipes/*.py"),
    *("cli/pdx/**/*.py", "cli/pithos/**/*.py", "cli/shared/*.py"),
    *("cli/demo/display.py", "cli/demo/walkthrough.py"),
    *("cli/spawn/*.py", "cli/main.py", "cli/framework/help.py", "harness/hooks/events.py"),
    *("daemon/control.py", "daemon/lifecycle.py", "daemon/main.py", "integrations/mcp.py"),
    *("store/reports/*.py", "store/enqueue.py", "store/graph/gate_edges.py"),
    *("store/records/events.py", "store/scheduling/watcher_cursors.py"),
    *("store/searching/related.py", "store/searching/search.py"),
    *("store/supervision/endings.py", "store/supervision/spending.py"),
]
# These read what is free-form by nature: a task's result, and the payloads of past events.
FREE_FORM = {"cli/shared/stdin.py", "store/reports/rewind.py"}


def mentions_any(node):
    return any(getattr(each, "id", getattr(each, "attr", "")) == "Any" for each in ast.walk(node))


def faults(code):
    for node in ast.walk(ast.parse(code)):
        match node:
            case ast.Subscript(slice=inside) if mentions_any(inside):
                yield node.lineno, "Any in a container"
            case ast.Assign(value=ast.Name("Any")) | ast.AnnAssign(annotation=ast.Name("Any")):
                yield node.lineno, "Any as a name's type"
            case ast.Call(ast.Name("cast") | ast.Attribute(attr="cast")):
                yield node.lineno, "a cast"
            case ast.Call(ast.Name("asdict")):
                yield node.lineno, "asdict"
            case ast.Call(ast.Attribute(ast.Name("output"), "ok"), keywords=given) if len(
                given
            ) > 1 or any(k.arg or isinstance(k.value, ast.Dict) for k in given):
                yield node.lineno, "an answer with no shape"
            case ast.Call(ast.Attribute(attr="json_line"), args=[ast.Dict()]):
                yield node.lineno, "an answer with no shape"


def test_public_json_keeps_its_types():
    files = {pattern: sorted(SOURCE.glob(pattern)) for pattern in TYPED}
    assert [pattern for pattern in TYPED if not files[pattern]] == []
    found = [
        f"{name}:{line} has {fault}"
        for matches in files.values()
        for file in matches
        if (name := str(file.relative_to(SOURCE))) not in FREE_FORM
        for line, fault in faults(file.read_text())
    ]
    assert not found, "\n".join(["Give these a TypedDict:", *found])


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("Shape = dict[str, Any]", ["Any in a container"]),
        ("def f() -> Mapping[str, typing.Any]: ...", ["Any in a container"]),
        ("Shape = Any", ["Any as a name's type"]),
        ("class Row(TypedDict):\n    run: Any", ["Any as a name's type"]),
        ("row = cast(Row, found)", ["a cast"]),
        ("row = asdict(task)", ["asdict"]),
        ("output.ok(task=task)", ["an answer with no shape"]),
        ("output.ok(**{'task': task})", ["an answer with no shape"]),
        ("output.json_line({'ok': False})", ["an answer with no shape"]),
        ("output.ok(**view, **more)", ["an answer with no shape"]),
        ("output.ok(**Answer(task=task)); output.ok()", []),
        ("payload: dict[str, object] = {}", []),
    ],
)
def test_each_way_round_a_shape_is_caught(code, expected):
    assert [fault for _, fault in faults(code)] == expected
