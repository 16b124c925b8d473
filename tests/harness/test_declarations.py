"""Every kind is found by listing the package, and its declaration is plain data."""

import sys
from pathlib import Path

import pytest

from pdx.config.harnesses import declared
from pdx.harness import registry


def test_the_kinds_come_in_order_of_preference():
    assert list(declared()) == ["claude", "pi", "codex", "gemini", "acp", "command", "fagent"]


@pytest.mark.parametrize("kind", declared())
def test_each_kind_has_an_adapter_that_carries_its_declaration(kind):
    assert registry.harness(kind).declaration is declared()[kind]


@pytest.mark.parametrize(
    ("kind", "expected"), [("claude", True), ("pi", True), ("command", False), ("fagent", False)]
)
def test_has_hooks_is_the_same_on_an_adapter_and_on_its_class(kind, expected):
    adapter = registry.harness(kind)
    assert adapter.has_hooks is type(adapter).has_hooks is expected


@pytest.mark.parametrize("kind", registry.INSTALL)
def test_a_kind_with_its_own_program_says_how_to_get_a_new_enough_one(kind):
    assert declared()[kind].install
    assert declared()[kind].oldest_version


def test_no_tool_name_has_two_meanings():
    """The gate knows a tool by its name alone, whichever harness calls it."""
    meanings = {}
    for tools in (each.tools for each in declared().values()):
        for meaning in ("shells", "readers", "searchers", "writers", "fetchers", "harmless"):
            names = dict(tools.writers) if meaning == "writers" else getattr(tools, meaning)
            for name in names:
                meanings.setdefault(name.lower(), set()).add(meaning)
    assert {name: found for name, found in meanings.items() if len(found) > 1} == {}


def test_the_gate_loads_the_declarations_and_no_harness_code(box):
    code = "import sys, pdx.gate.policy, pdx.gate.programs; print(*sys.modules)"
    loaded = box.run(sys.executable, "-c", code).stdout.split()
    assert {name for name in loaded if name.startswith("pdx.harness.")} == {
        f"pdx.harness.{kind}{module}" for kind in declared() for module in ("", ".declaration")
    }


def test_pis_nearest_answer_about_trust_holds(tmp_path):
    (folder := tmp_path / ".pi" / "agent").mkdir(parents=True)
    (folder / "trust.json").write_text('{"/work": true, "/work/theirs": false, "/work/a": null}')
    places = ("/work/a/b", "/work/theirs/c", "/elsewhere")
    answers = [registry.harness("pi").trusts(Path(it), {"HOME": str(tmp_path)}) for it in places]
    assert answers == [True, False, False]
