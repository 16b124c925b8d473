import json
import sys
from pathlib import Path

import pytest


@pytest.mark.slow
def test_ten_changes_pass_their_checks_and_reach_her_without_their_labels(box):
    out = box.root / "out"
    box.run(sys.executable, "-m", "tests.verifying", out, cwd=Path(__file__).parents[2])
    labels = json.loads((out / "labels.json").read_text())
    assert sorted(each["label"] for each in labels.values()) == ["bad"] * 5 + ["good"] * 5
    for name, label in labels.items():
        case = out / "cases" / name
        task = (case / "task.md").read_text()
        assert (case / "prompt.md").read_text().startswith("# You are Doubt")
        assert box.git(case / "repo", "rev-parse", "--short=12", "HEAD") in task
        assert "The check passed on it" in task
        assert label["why"] not in task
