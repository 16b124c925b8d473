"""Public JSON is built as TypedDicts. These are the ways round mypy's check of them."""

import ast
from pathlib import Path

import pytest

import pdx

SOURCE = Path(pdx.__file__).parent
ANY = ("Any in a container", "Any as a name's type")
# Everything is scanned. Each reason excuses only these faults, in only these files and folders.
EXEMPT = {
    "TOML and a repo's manifests, before they are validated": (
        ANY,
        "config/ workspace/proposal/",
    ),
    "a harness's own JSON: its settings, logs, tool calls and scripts": (
        ANY,
        "harness/claude/ harness/logs.py harness/protocol.py harness/run_facts.py harness/usage/ "
        "gate/admission.py gate/policy.py gate/tools.py fagent/ cli/demo/agents.py "
        "doctor/scripted_model.py harness/pi/adapter.py harness/pi/home.py "
        "harness/pi/local.py harness/codex/ harness/acp/ harness/gemini/ harness/browser/tools.py",
    ),
    "free-form by nature: a task's result, and the payloads of events": (
        ANY,
        "cli/shared/stdin.py store/claims.py store/graph/moves.py store/reports/rewind.py "
        "store/searching/search_index.py store/maintenance/original/ system/log.py "
        "workspace/pulls/merged.py",
    ),
    "arguments on their way to a call or to SQL": (
        ANY,
        "client.py cli/framework/tree.py cli/framework/typer_private.py hosts/shim/launch.py "
        "integrations/discord/posting.py store/transaction.py store/scheduling/timetable.py "
        "workspace/work.py cli/pithos/task/_holding.py cli/link/reach.py "
        "sandbox/network/outside.py integrations/pull_requests/sightings.py "
        "store/landing/pull_requests.py store/migrations/versions/0016_pull_requests.py "
        "cli/cloud_callers.py store/withholding/subjects.py",
    ),
    "a record on its way to a row, a template or a private file": (
        ("asdict",),
        "config/ harness/claude/launch.py harness/pi/launch.py harness/prompt.py harness/usage/ "
        "store/landing/waits.py store/scheduling/timetable.py store/supervision/approvals.py "
        "workspace/local_trunk/moving.py supervisor/presence.py harness/homes/logins.py "
        "store/landing/findings.py store/landing/pull_requests.py workspace/clones/loans.py "
        "harness/codex/launch.py harness/acp/launch.py harness/browser/launch.py",
    ),
    "a socket's answer, before its asker gives it a shape": (ANY, "system/sockets.py"),
    "a stored word, narrowed to its Literal": (("a cast",), "supervisor/plan.py"),
    "the part of a library's protocol that we serve": (("a cast",), "harness/acp/bridge.py"),
    "a forge's answer, on its way to a validator": (ANY, "forges/api.py"),
    "Kubernetes' own JSON, and messages between a box and a far side": (
        (*ANY, "asdict"),
        "remote/ far_side/ hosts/remote/ supervisor/remote/launching.py workspace/remote/ "
        "gate/remote/ doctor/hosts.py",
    ),
    "released signatures": (ANY, "compat/"),
}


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


def excused(name, fault):
    return any(
        fault in kinds and name.startswith(tuple(places.split()))
        for kinds, places in EXEMPT.values()
    )


def test_public_json_keeps_its_types():
    files = {str(file.relative_to(SOURCE)): file for file in sorted(SOURCE.rglob("*.py"))}
    assert "views/shapes.py" in files
    found = [
        f"{name}:{line} has {fault}"
        for name, file in files.items()
        for line, fault in faults(file.read_text())
        if not excused(name, fault)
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


def test_every_exemption_names_something_that_exists():
    places = [place for _, places in EXEMPT.values() for place in places.split()]
    assert [place for place in places if not (SOURCE / place).exists()] == []


@pytest.mark.parametrize(
    "name", ["workspace/hope.py", "store/landing/waits.py", "doctor/repos.py", "new/module.py"]
)
def test_an_untyped_shape_is_excused_only_where_the_list_says(name):
    assert not excused(name, "Any in a container")
