"""A short soak, and proof that each of its checks can fail."""

import fcntl
import json
import subprocess
import sys

import pytest

from tests.soak import checks, schedule, victims
from tests.soak.soak import Soak


@pytest.mark.timeout(900)
def test_a_short_soak(box):
    report = Soak(box, tasks=24, faults=8, seed=1, seconds=600).run()

    assert report.complaints == []
    assert report.figures["their endings"]["done"] >= 24
    assert report.figures["killed"].keys() == set(schedule.VICTIMS)
    assert report.figures["requeues"] > 0


@pytest.mark.sandbox
@pytest.mark.timeout(900)
def test_a_short_soak_in_the_sandbox(box):
    report = Soak(box, tasks=18, faults=8, seed=1, seconds=600, sandbox=True).run()

    assert report.complaints == []
    assert report.figures["their endings"]["done"] >= 18
    assert report.figures["killed"].keys() == set(schedule.VICTIMS)
    assert report.figures["commits made in clones"] > 0


def test_a_seed_decides_the_schedule():
    assert schedule.jobs(7, 100) == schedule.jobs(7, 100) != schedule.jobs(8, 100)
    assert schedule.faults(7, 20, 90) == schedule.faults(7, 20, 90) != schedule.faults(8, 20, 90)


class TestEachCheckCanFail:
    @pytest.fixture
    def task(self, box):
        checks.notes_dir(box).mkdir()
        return box.add("work 0 1")

    def register(self, box, run):
        flags = "--agent toil --mode afk --scope global --cwd / --harness-kind pi --session-id s"
        box.run("pithos", "run", "upsert", "--run", run, *flags.split(), "--session-log-path", "/l")
        return {"PITHOS_RUN_ID": run, "PITHOS_SCOPE_ID": "global", "PITHOS_CAPABILITY": "triage"}

    def work(self, box, run):
        agent = [sys.executable, "-IS", victims.AGENT, checks.notes_dir(box)]
        box.run(*agent, env=self.register(box, run))

    def write_notes(self, box, task, *entries):
        lines = [json.dumps({"action": what, "run": run, "task": task}) for run, what in entries]
        (checks.notes_dir(box) / "agents.jsonl").write_text("\n".join(lines) + "\n")

    def test_a_task_that_is_missing_or_stuck(self, box, task):
        stuck, missing = checks.lost_tasks(box, [task, "task_never-stored"])
        assert ("is queued" in stuck, "is missing" in missing) == (True, True)
        self.work(box, "run_one")
        assert not any(checks.all_of(box, [task]).values())

    def test_a_completion_that_the_store_lacks(self, box, task):
        self.write_notes(box, task, ("run_one", "completed"))
        assert "0 completions" in checks.lost_or_doubled_completions(box)[0]

    def test_a_process_of_an_earlier_run_that_still_lives(self, box, task):
        with (checks.notes_dir(box) / task).open("w") as earlier:
            fcntl.flock(earlier, fcntl.LOCK_EX)
            self.work(box, "run_two")
        assert "an earlier run lived" in checks.shared_by_the_agents_account(box)[0]

    def test_an_agent_that_works_on_after_its_successor_claimed(self, box, task):
        self.write_notes(box, task, ("one", "claimed"), ("two", "claimed"), ("one", "finishing"))
        assert "one still worked" in checks.shared_by_the_agents_account(box)[0]

    def test_a_task_that_was_released_before_its_run_exited(self, box, task):
        claim = ["pithos", "task", "claim", "--scope", "global", "--capability", "triage"]
        box.run(*claim, env=self.register(box, "run_one"))
        box.run("pithos", "run", "cleanup", "--run", "run_one", "--reason", "too soon")
        self.work(box, "run_two")
        assert checks.shared_by_the_stores_account(box) == [
            f"run_two claimed {task} before run_one had exited"
        ]

    def test_a_run_outside_the_sandbox_and_a_commit_that_is_lost(self, box, task):
        self.work(box, "run_one")
        assert checks.unconfined_runs(box) == ["run_one could see the store"]
        self.write_notes(box, task, ("run_one", "committed"))
        assert "is on no trunk" in checks.lost_commits(box, [box.repo()])[0]

    def test_a_dangling_reference_and_a_ruined_page(self, box, task):
        box.sql("UPDATE tasks SET scope_id = 'repo:/nowhere'")
        assert "foreign_key_check" in checks.damage(box)[0]
        box.sql("PRAGMA wal_checkpoint(TRUNCATE)")
        with box.paths.database.open("r+b") as file:
            file.seek(-4096, 2)
            file.write(b"\xff" * 4096)
        assert "integrity_check" in checks.damage(box)[0]

    def test_a_process_or_a_session_that_is_left(self, box, task):
        with subprocess.Popen(["cat"], stdin=subprocess.PIPE, env=box.env) as stray:
            assert box.wait(lambda: checks.leftovers(box)) == [
                f"the process {stray.pid} is left: cat"
            ]
        box.tmux("new-session", "-d", "-s", "stray", "cat")
        assert "the session stray is left" in checks.leftovers(box)
