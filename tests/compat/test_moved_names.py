"""Every public Python name of a release still imports, and takes its old arguments."""

import ast
import json
import pickle
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from unittest import mock

import pytest

from pdx.compat.moved import MOVED
from pdx.config.section import Table
from tests.releases.python_names import arguments, has_member

ROOT = Path(__file__).parents[2]
RELEASES = sorted(ROOT.glob("tests/releases/*/python.json"))


def refusal(old, new):
    """Why a call written for `old` arguments could fail on `new` ones."""

    def by_position(names):
        end = next((at for at, name in enumerate(names) if name[0] == "*"), len(names))
        return [name.rstrip("=") for name in names[:end]]

    if by_position(new)[: len(by_position(old))] != by_position(old):
        return "its positional arguments differ"
    for name in old:
        stars = len(name) - len(name.lstrip("*"))
        if stars and name != "*" and not any(n.count("*") == stars and n != "*" for n in new):
            return f"it no longer takes {name}"
        if not stars and name not in new and f"{name}=" not in new:
            return f"{name} is gone, or has lost its default"
    needed = [name for name in new if name[0] != "*" and name[-1] != "=" and name not in old]
    return f"it now needs {needed}" if needed else None


def fault(key, taken):
    module, _, path = key.partition(":")
    name, _, member = path.partition(".")
    try:
        value = import_module(module)
        if name:
            value = getattr(value, name)
    except (ImportError, AttributeError) as error:
        return str(error)
    if member and not has_member(value, member):
        return "the member is gone"
    if taken is None:
        return None
    return refusal(taken, arguments(getattr(value, member) if member else value) or [])


@pytest.mark.parametrize("release", RELEASES, ids=lambda file: file.parent.name)
def test_every_released_name_imports_and_takes_its_old_arguments(release):
    names = json.loads(release.read_text())
    faults = [f"{key}: {why}" for key, taken in names.items() if (why := fault(key, taken))]
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize(
    ("old", "new", "breaks"),
    [
        (["a", "b="], ["a", "b=", "c=", "*", "d="], False),
        (["a", "*", "b"], ["a", "b="], False),
        (["a", "b"], ["b", "a"], True),
        (["a="], ["a"], True),
        (["a"], ["a", "b"], True),
        (["a", "b="], ["a", "*", "b="], True),
        (["*", "a="], [], True),
        (["**more"], [], True),
    ],
)
def test_a_change_of_arguments_is_judged_by_whether_old_calls_work(old, new, breaks):
    assert bool(refusal(old, new)) == breaks


def test_the_table_holds_only_released_names():
    released = {key for file in RELEASES for key in json.loads(file.read_text())}
    assert MOVED.keys() - released == set()


def test_an_old_name_is_the_same_object_and_can_be_patched(monkeypatch):
    from pdx.store.records import tasks

    old = import_module("pdx.store.tasks")
    assert old.get is tasks.get
    monkeypatch.setattr("pdx.store.tasks.MAX_ATTEMPTS", 7)
    assert tasks.MAX_ATTEMPTS == 7
    everything = {}
    exec("from pdx.store.budgets import *", everything)
    assert everything["Hold"] is everything["BudgetStop"]


def test_mock_patches_through_an_old_module_and_undoes_it():
    from pdx.store.records import tasks

    before = tasks.MAX_ATTEMPTS
    with mock.patch("pdx.store.tasks.MAX_ATTEMPTS", 7):
        assert tasks.MAX_ATTEMPTS == 7
    assert before == tasks.MAX_ATTEMPTS


def test_a_pickle_that_names_an_old_class_loads():
    from pdx.domain.records import GateEdge
    from pdx.store.supervision.budgets import BudgetStop

    assert pickle.loads(b"cpdx.store.budgets\nHold\n.") is BudgetStop
    assert pickle.loads(b"cpdx.domain.records\nGate\n.") is GateEdge


def test_a_models_arguments_are_its_fields_before_and_after_its_first_use():
    class Model(Table):
        needed: int
        optional: int = 0

    before = arguments(Model)
    Model(needed=1)
    assert before == arguments(Model) == ["*", "needed", "optional="]


def test_a_name_that_never_existed_fails_as_usual():
    for module in ("pdx.nothing", "pdx.store.nothing", "pdx.inlets.nothing"):
        with pytest.raises(ModuleNotFoundError):
            import_module(module)
    for module in ("pdx.store.db", "pdx.store.tasks", "pdx.store"):
        assert not hasattr(import_module(module), "nothing")


def test_no_command_loads_the_table(box):
    code = (
        "import sys; from pdx.cli.main import run; from pdx.cli.warm.preload import preload;"
        "assert run('pdx', ['add', 'Work']) == run('pdx', ['status']) == 0; preload();"
        "print([name for name in sys.modules if name.startswith('pdx.compat')])"
    )
    assert box.run(sys.executable, "-c", code).stdout.endswith("\n[]\n")


def test_nothing_in_the_project_imports_an_old_name():
    files = [file for top in ("src", "tests", "scripts") for file in ROOT.glob(f"{top}/**/*.py")]
    old = []
    for file in files:
        text = file.read_text()
        for node in ast.walk(ast.parse(text)) if "from pdx" in text else ():
            if isinstance(node, ast.ImportFrom):
                names = [f"{node.module}{mark}{each.name}" for each in node.names for mark in ".:"]
                old += [(file.name, name) for name in (node.module, *names) if name in MOVED]
    assert old == []


def test_a_folder_that_only_old_bytecode_keeps_hides_no_name(tmp_path):
    (tmp_path / "doctor/__pycache__").mkdir(parents=True)
    code = (
        "import sys, pdx.doctor, pdx.views; pdx.views.__path__.append(sys.argv[1]); "
        "from pdx.views.doctor import examine; print(examine is pdx.doctor.examine)"
    )
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path]) == b"True\n"
