"""A move waits for the run that takes over, on a host that reports no pids."""

import pytest

from pdx.cli.shared import context, run_control
from pdx.domain.errors import LaunchError
from pdx.store.records import runs
from pdx.store.supervision import launches
from tests.support.recorded_box import RecordedBox


@pytest.fixture
def moving(tmp_path, monkeypatch):
    """The box, the run that is moving, and the id of a successor that has not started."""
    box = RecordedBox(tmp_path)
    monkeypatch.setattr(context, "store", lambda: box.store)
    box.add("triage")
    old, task, _ = box.start("triage")
    with box.store.write() as tx:
        run = runs.get(tx, old)
        place = {"scope_id": run.scope_id, "cwd": run.cwd, "harness_kind": run.harness_kind}
        new = runs.upsert(
            tx, agent=run.agent, mode="hitl", session_id="next", session_log_path="", **place
        )
        launches.intend(
            tx, new, capability="triage", name=new.id, for_task_id=task, resumes_run_id=old
        )
    return box, run, new.id


def test_a_successor_counts_once_it_has_started_and_after_it_has_exited(moving):
    box, run, new = moving
    assert run_control._successor(run) is None
    box.do(launches.started, new, None, new, has_hooks=False)
    assert run_control._successor(run).run.id == new
    box.do(launches.gone, new, 0)
    assert run_control._successor(run).run.id == new


def test_a_successor_that_never_started_is_an_error(moving):
    box, run, new = moving
    box.do(launches.gone, new, None)
    with pytest.raises(LaunchError, match="has no successor"):
        run_control._successor(run)
