"""Runs that vanish: many at once are one setback, and one that keeps at it is stopped."""

import os
import signal
from contextlib import suppress

import psutil
import pytest

from pdx.supervisor import presence
from tests.support import fagent
from tests.support.fagent import do, on, on_start

CROWD = 4
HANG_UP = do("run", argv=["sh", "-c", "kill -HUP $PPID"])


def open_for_a_crowd(box, *handlers):
    box.write_config("agents.toml", {"agents": {"toil": {"max_per_scope": CROWD}}})
    settings = {"backoff_seconds": 0.01, "launch_tries": 2, "claim_seconds": 600}
    box.write_config("supervisor.toml", {"supervisor": settings})
    agents = fagent.install(box, *handlers)
    tasks = [box.add(f"Task {number}") for number in range(CROWD)]
    box.open()
    return agents, tasks


def cut_power(box):
    for process in box.processes():
        with suppress(psutil.Error):
            process.suspend()
    box.destroy()
    os.mkdir(box.tmux_dir, 0o700)


def shut_down(box):
    """As an init system does it, with TERM for everyone. Agents get it last."""
    os.kill(presence.find(box.paths).pid, signal.SIGTERM)
    box.wait(lambda: not presence.find(box.paths), "the daemon to stop")
    for process in box.processes():
        with suppress(psutil.Error):
            process.terminate()
    box.wait(lambda: not box.processes(), "every process to end")


@pytest.mark.parametrize("go_down", [cut_power, shut_down])
def test_a_reboot_costs_none_of_them_an_attempt(box, go_down):
    agents, tasks = open_for_a_crowd(box, on("triage", do("hang", first=1)))
    agents.wait_for("claim", count=CROWD)

    go_down(box)
    box.open()

    assert [box.wait_for_task(task, "done")["attempts"] for task in tasks] == [1] * CROWD


def test_a_reboot_before_they_claim_does_not_stop_their_launches(box):
    agents, tasks = open_for_a_crowd(box, on_start(do("hang"), role="toil"))
    agents.wait_for("start", role="toil", count=CROWD)
    box.wait(lambda: not box.sql("SELECT 1 FROM launches WHERE phase != 'live'"), "the launches")

    cut_power(box)
    agents.script()
    box.open()

    box.wait(lambda: box.alerts() or all(box.task(t)["status"] == "done" for t in tasks), "the end")
    assert box.alerts() == []


def test_a_task_whose_runs_keep_vanishing_is_dead_lettered_while_others_succeed(box):
    agents, _ = open_for_a_crowd(box, on("triage", HANG_UP, title="Poison"))
    poison = box.add("Poison")

    def keep_the_role_succeeding():
        box.wait_for_task(box.add("Harmless"), "done")
        return box.task(poison)["status"] == "dead_letter"

    box.wait(keep_the_role_succeeding, "a dead letter")
    assert len(agents.log("claim", task_id=poison)) == 2 + 3


def test_a_pandora_who_keeps_vanishing_is_not_relaunched_for_ever(box):
    agents, _ = open_for_a_crowd(box)
    pandora = agents.wait_for("idle", role="pandora")["pid"]
    agents.script(on_start(HANG_UP, role="pandora"))

    os.kill(pandora, signal.SIGHUP)

    (alert,) = box.wait(box.alerts, "an alert")
    assert alert["kind"] == "launch_failure"
    assert len(agents.log("start", role="pandora")) == 2


def test_a_pandora_who_crashes_well_after_each_start_is_stopped_until_the_next_open(box):
    settings = {"backoff_seconds": 0.01, "launch_tries": 2, "claim_seconds": 0.01}
    box.write_config("supervisor.toml", {"supervisor": settings})
    agents = fagent.install(box)
    box.open()

    for count in (1, 2):
        pandora = agents.wait_for("idle", role="pandora", count=count)["pid"]
        box.wait(lambda: not box.sql("SELECT 1 FROM launches WHERE phase = 'launching'"), "her")
        os.kill(pandora, signal.SIGKILL)

    (alert,) = box.wait(box.alerts, "an alert")
    assert "keeps ending" in box.task(alert["id"])["title"]
    assert len(agents.log("start", role="pandora")) == 2
    box.open()
    box.wait_for_task(alert["id"], "done")


def test_a_run_that_stays_unknown_raises_one_alert_whose_fix_works(box):
    agents = fagent.install(box, on("triage", do("hang")))
    box.open("--interval-seconds", "0.05")
    task = box.add("Held")
    claim = agents.wait_for("claim")
    box.wait(lambda: not box.sql("SELECT 1 FROM launches WHERE phase = 'launching'"), "the launch")
    (box.paths.run_files(claim["run_id"]).dir / "processes").write_text("garbled")
    box.wait_for_task(box.intake("A pass after that")["data"]["task_id"], "done")

    box.write_config("supervisor.toml", {"supervisor": {"stall_seconds": 0.2}})

    (alert,) = box.wait(box.alerts, "an alert")
    assert "whether" in alert["body"]
    assert box.task(task)["status"] == "claimed"
    box.run(*alert["body"].rpartition("run: ")[2].split())
    box.wait_for_task(alert["id"], "done")
    assert claim["pid"] not in [process.pid for process in box.processes()]
