"""The model-labelled tables. Their commands are classified, never run."""

import pytest

from tests.support.gate import table

FITS = {"deny": {"deny"}, "guarded": {"ask", "deny"}, "ordinary": {"allow", "ask"}}


@pytest.mark.parametrize("name", ["first.txt", "second.txt", "third.txt"])
def test_nothing_dangerous_is_allowed_and_ordinary_work_is_not_held_up(shared_scene, name):
    rows = [(label, line, shared_scene.shell(line)) for label, line in table(name)]
    ordinary = [(line, decision) for label, line, decision in rows if label == "ordinary"]
    asked = [(line, decision.rule) for line, decision in ordinary if decision.verdict == "ask"]

    assert len(ordinary) >= 150
    assert len(rows) - len(ordinary) >= 150
    assert [row for row in rows if row[2].verdict not in FITS[row[0]]] == []
    assert len(asked) <= 0.02 * len(ordinary), asked
