"""The Repair Alerts that the supervisor raises about its own failures."""

import time

import anyio
import pytest

from pdx.domain.errors import ProcessError
from pdx.store.supervision import launches
from pdx.supervisor import ending, loop
from pdx.supervisor.box import Box
from pdx.supervisor.observe import Snapshot
from tests.support import fagent
from tests.support.cli import InProcess
from tests.support.fagent import do, on


def test_a_kill_that_fails_three_times_raises_one_alert(box, monkeypatch):
    agents = fagent.install(box, on("triage", do("hang")))
    box.open()
    task = box.add("Hang")
    agents.wait_for("claim", role="toil")
    box.run("tmux", "kill-session", "-t", "=pdx--daemon")
    box.wait(lambda: not box.json("pdx", "daemon", "status")["daemon"]["running"], "no daemon")

    parts = Box.at(box.paths, box.env)
    # No process can be made to outlive SIGKILL, so the host's answer is scripted.
    monkeypatch.setattr(type(parts.hosts["afk"]), "stop", lambda *_: False)
    with parts.store.read() as tx:
        (launch,) = [each for each in launches.current(tx) if each.run.task_id == task]
    raised = []
    for _ in range(4):
        with pytest.raises(ending.Unconfirmed):
            ending.end(parts, launch, "killed")
        raised.append(len(box.alerts("kill_failure")))
    parts.store.close()
    assert raised == [0, 0, 1, 1]
    assert launch.run.id in box.alerts("kill_failure")[0]["body"]
    assert box.task(task)["status"] == "claimed"


def test_a_pass_that_keeps_failing_raises_one_alert_and_the_loop_goes_on(box, monkeypatch):
    InProcess(box).run("pdx", "init")
    supervisor, raised = loop.Supervisor(Box.at(box.paths, box.env)), []

    def observe(_):
        raised.append(len(box.alerts("reconciler_stuck")))
        if len(raised) == 6:
            supervisor.stop()
        raise ProcessError("tmux did not answer.")

    monkeypatch.setattr(loop, "observe", observe)
    monkeypatch.setattr(loop, "_COOL_DOWN_SECONDS", 0)
    anyio.run(supervisor.run)
    supervisor.box.store.close()
    assert raised == [0, 0, 0, 1, 1, 1]
    assert "tmux did not answer." in box.alerts("reconciler_stuck")[0]["body"]


def test_that_alert_goes_once_the_pass_works_again(box, monkeypatch):
    InProcess(box).run("pdx", "init")
    supervisor = loop.Supervisor(Box.at(box.paths, box.env))

    def observe(_):
        if not box.alerts():
            raise ProcessError("tmux did not answer.")
        supervisor.stop()
        return Snapshot(time.time(), [])

    monkeypatch.setattr(loop, "observe", observe)
    monkeypatch.setattr(loop, "_COOL_DOWN_SECONDS", 0)
    anyio.run(supervisor.run)
    supervisor.box.store.close()
    assert [alert["status"] for alert in box.alerts("reconciler_stuck")] == ["done"]
