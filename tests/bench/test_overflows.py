"""Each limit has a row in the benchmark, and refuses by name. Nothing here is timed."""

import pytest

from pdx.config.sections.limits import Limits
from tests.bench.overflows import OVERFLOWS, CappedBox

SMALL = {
    "intake_seconds": 0.2,
    "forge_seconds": 0.2,
    "model_server_seconds": 0.2,
    "gate_seconds": 0.01,
    "run_suggestions": 1,
    "reading_proposals": 1,
    "task_images": 2,
    **dict.fromkeys(("intake_depth", "queued_intake", "chain_depth", "chain_tasks"), 3),
}


def test_every_limit_has_a_row():
    assert {key for key, _, _ in OVERFLOWS.values()} == set(Limits.model_fields)


@pytest.mark.parametrize("label", OVERFLOWS)
def test_a_setting_moves_the_limit_and_the_refusal_names_it(tmp_path, label):
    key, prepare, _ = OVERFLOWS[label]
    box, limit = CappedBox(tmp_path), SMALL.get(key, 3000)
    try:
        box.write_config("supervisor.toml", {"limits": {key: limit}})
        with prepare(box, limit, 3500) as attempt:
            assert f"limits.{key}" in attempt()
    finally:
        box.destroy()
