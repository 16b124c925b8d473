"""The benchmark runs, and judges its figures rightly. No test holds a figure to a time."""

import sys
from pathlib import Path

import pytest

from tests.bench.figures import Figure, p95


def test_a_quick_run_prints_each_figure_beside_its_baseline(box):
    argv = (sys.executable, "-m", "tests.bench", "--quick", "--only", "dispatch")
    table = box.run(*argv, cwd=Path(__file__).parents[2], timeout=220).stdout
    (intake,) = (line for line in table.splitlines() if "until Envy starts" in line)
    units = [cell.split()[-1] for cell in intake.split("|")[2:-2]]
    assert units == ["ms", "ms", "B", "6", "2"]


@pytest.mark.parametrize(("value", "meets"), [(1.5, "aim"), (3, "must"), (3.01, "NEITHER")])
def test_a_figure_says_which_bound_it_meets(value, meets):
    assert Figure("cost", value, must=3, aim=1.5).meets() == meets
    assert Figure("rate", 1 / value, must=1 / 3, aim=1 / 1.5, more_is_better=True).meets() == meets


def test_p95_is_a_sample_that_a_twentieth_exceed():
    assert p95(range(100, 0, -1)) == 95
    assert p95([7]) == 7
