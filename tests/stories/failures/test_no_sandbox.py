"""If a sandbox cannot be had, nothing runs unconfined, one alert says why, and work resumes."""

import shutil

import pytest

from tests.support import fagent, sandboxes
from tests.support.fagent import on

pytestmark = pytest.mark.sandbox
REFUSAL = "bwrap: setting up uid map: Permission denied"


@pytest.mark.parametrize("worked_before", [False, True])
def test_work_waits_under_one_alert_and_goes_on_by_itself(box, worked_before):
    # Stands for a machine whose settings change under the same bubblewrap.
    refusing, program = box.root / "refusing", box.root / "programs" / "bwrap"
    program.parent.mkdir()
    program.write_text(
        f"#!/bin/sh\nif [ $# != 1 -a -e {refusing} ]; then echo {REFUSAL} >&2; exit 1; fi\n"
        f'exec {shutil.which("bwrap")} "$@"\n'
    )
    program.chmod(0o700)
    box.env["PATH"] = f"{program.parent}:{box.env['PATH']}"
    agents = fagent.install(box, on("triage"))
    box.write_config("supervisor.toml", {"supervisor": {"backoff_seconds": 0.2}})
    sandboxes.for_fagent(box, agents)
    box.open()
    if worked_before:
        box.wait_for_task(box.add("Earlier"), "done")
    refusing.touch()

    tasks = [box.add("Route"), box.add("Size", "--in", box.repo())]
    tasks.append(box.add("Change", "--to", "execute", "--in", box.repo("other"), "--worktree"))

    box.wait(lambda: all(box.task(task)["parked"] for task in tasks), "all to wait")
    assert len(agents.log("start", mode="afk")) == worked_before
    assert "The sandbox cannot be started" in box.run("pdx", "status").stdout
    refusing.unlink()
    assert {box.wait_for_task(task, "done")["attempts"] for task in tasks} == {1}
    box.wait(lambda: not box.sql("SELECT 1 FROM pauses"), "the holdup to end")
    [alert] = box.alerts()
    assert (alert["kind"], alert["status"]) == ("holdup", "done")
    assert REFUSAL in alert["body"]
    assert "namespaces" in alert["body"]
