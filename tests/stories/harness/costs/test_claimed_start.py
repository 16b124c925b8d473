"""What may befall a task between the box's claim and the start of its harness."""

import shutil
import threading

import pytest

pytestmark = pytest.mark.harness


@pytest.fixture
def kind():
    return "pi"


@pytest.fixture
def claimed(scripted, box):
    """A task whose launch waits for the first message's `git status`, and a way to let it go."""
    hold, asked, git = box.root / "hold", box.root / "asked", box.root / "slow" / "git"
    git.parent.mkdir()
    git.write_text(
        f'#!/bin/sh\ncase "$*" in *status*)\n'
        f"  while [ -e '{hold}' ]; do touch '{asked}'; sleep 0.1; done;;\nesac\n"
        f'exec {shutil.which("git")} "$@"\n'
    )
    git.chmod(0o755)
    box.env["PATH"] = f"{git.parent}:{box.env['PATH']}"
    scripted.parts["war"] = lambda me: me.sh("touch made && pithos task complete --report Done")
    scripted.open()
    hold.touch()
    task = scripted.execute()
    scripted.wait(asked.exists, "the launch to ask git")
    assert box.task(task)["status"] == "claimed"
    return task, hold.unlink


def test_a_crash_costs_it_nothing(scripted, box, claimed):
    task, let_go = claimed
    scripted.kill_daemon()
    let_go()
    box.open()

    assert scripted.wait_for_task(task)["attempts"] == 1
    assert "previous_attempt" not in scripted.cast("war")[0].given


def test_a_kill_leaves_no_work_done_and_no_process(scripted, box, claimed):
    task, let_go = claimed
    (run,) = box.sql("SELECT id FROM runs WHERE task_id = ?", task)
    killer = threading.Thread(target=box.run, args=("pdx", "run", "kill", run["id"]))
    killer.start()
    scripted.wait_for_task(task, "failed")
    let_go()
    killer.join()

    gone = "SELECT 1 FROM launches WHERE run_id = ? AND phase = 'gone'"
    scripted.wait(lambda: box.sql(gone, run["id"]), "the run to be gone")
    assert not (scripted.repo / "made").exists()
    assert [each["kind"] for each in box.alerts()] == ["interrupt"]
