"""What the supervisor makes of stored moments when the wall clock jumps."""

from types import SimpleNamespace

import pytest

from pdx.store.records import runs
from pdx.store.supervision import launches, pauses, setbacks
from pdx.supervisor import loop
from pdx.supervisor.observe import Snapshot
from tests.support.recorded_box import RecordedBox

DAY = 86400


@pytest.fixture
def recorded(tmp_path):
    return RecordedBox(tmp_path / "data")


@pytest.mark.parametrize("jumps", [[DAY, DAY], [-DAY, -DAY], [DAY, -DAY], [-30, 30]])
def test_a_deadline_counts_the_time_that_the_box_ran_on_both_sides_of_a_jump(
    recorded, monkeypatch, jumps
):
    ran = 0
    monkeypatch.setattr(loop.anyio, "current_time", lambda: ran)
    supervisor = loop.Supervisor(SimpleNamespace(store=SimpleNamespace(clock=recorded.clock)))
    launch = recorded.do(launches.get, recorded.launch("triage"))

    for jump in (0, *jumps, 0):
        ran += 100
        recorded.clock.advance(100 + jump)
        now = recorded.clock.now
        supervisor._watch_clock(Snapshot(now, [], [SimpleNamespace(launch=launch)]))
        assert now - supervisor._timing.since(launch.launched_at, now) == pytest.approx(ran)


def test_a_back_off_does_not_last_until_the_clock_catches_up(recorded):
    run = recorded.do(runs.get, recorded.launch("triage"))
    recorded.do(setbacks.crashed, run, "It died.", began=recorded.clock.now, first_wait=10)
    recorded.do(pauses.pause, pauses.BOX, "By hand.")
    assert len(recorded.do(pauses.active)) == 2
    recorded.clock.advance(-DAY)
    assert [each.key for each in recorded.do(pauses.active)] == [pauses.BOX]


def test_progress_shows_after_the_clock_is_set_back(recorded):
    recorded.enqueue()
    run = recorded.start("triage")[0]
    recorded.clock.advance(-DAY)
    recorded.do(launches.report, run, "working")
    assert recorded.do(launches.get, run).progress_at == recorded.clock.now
