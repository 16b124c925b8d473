import re

import pytest

from pdx.domain import ids
from pdx.domain.graph import gate_edge_state, walk


def test_a_walk_is_nearest_first_and_survives_a_loop():
    graph = {"a": ["b", "c"], "b": ["d"], "c": ["d", "a"], "d": []}
    assert list(walk(["a", "a"], graph.get)) == ["a", "b", "c", "d"]


@pytest.mark.parametrize(
    ("statuses", "state"),
    [
        (["done", "done"], "clear"),
        (["done", "queued"], "open"),
        (["running"], "open"),
        (["queued", "failed"], "broken"),
        (["done", "cancelled"], "broken"),
        (["dead_letter"], "broken"),
    ],
)
def test_gate_state(statuses, state):
    assert gate_edge_state(statuses) == state


def test_an_id_is_three_words_from_a_large_space():
    assert re.fullmatch("task_[a-z]+-[a-z]+-[a-z]+", ids.new("task"))
    assert len(set(ids.WORDS)) ** 3 > 10_000_000
