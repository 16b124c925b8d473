"""Calls and sizes are the same on any machine, so a test can hold the box to them."""

import pytest

from tests.bench.rows import overhead
from tests.support.harness import pinned

pytestmark = pytest.mark.harness


@pinned.NOT_ON_CODEX
def test_a_small_edit_stays_within_its_bounds_by_each_route(kind):
    pinned.require(kind)
    figures = list(getattr(overhead, kind)(lambda _: 2))

    bounded = [each for each in figures if each.must is not None]
    assert len(bounded) == 4
    assert [(each.label, each.value) for each in bounded if each.meets() == "NEITHER"] == []
    assert [each.value for each in figures if "side calls" in each.label] == [0, 0]
