"""A short soak of the hosts, and proof that its own checks can fail."""

import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.soak.hosts import checks
from tests.soak.hosts.soak import FAULTS, HostSoak
from tests.soak.hosts.witness import Witness
from tests.support.hosts.nearby import Nearby


@pytest.mark.sshd
@pytest.mark.cluster
@pytest.mark.timeout(1200)
def test_a_short_soak(box):
    report = HostSoak(box, tasks=12, faults=5, seed=1, seconds=900).run()

    assert report.complaints == []
    assert report.figures["faults"].keys() == set(FAULTS[:5])
    assert report.figures["runs"].keys() == {"ssh:one", "ssh:two", "kubernetes:pods"}


def test_each_check_can_fail(box):
    repo = box.repo()
    task = box.add("work 600 1", "--to", "execute", "--in", repo)
    scope = box.task(task)["scope_id"]
    box.paths.log.touch()
    assert checks.lost(box, [repo], [task]) == [f"{task} is queued"]

    def start(run):
        flags = f"--agent war --mode afk --scope {scope} --cwd / --harness-kind pi --session-id s"
        box.run("pithos", "run", "upsert", "--run", run, *flags.split(), "--session-log-path", "/l")
        env = {
            "PITHOS_RUN_ID": run,
            "PITHOS_SCOPE_ID": scope,
            "WITNESS": f"127.0.0.1:{witness.port}",
        }
        argv = [sys.executable, "-IS", Path(__file__).with_name("agent.py")]
        agent = subprocess.Popen(argv, env=box.env | env, cwd=repo)
        box.wait(lambda: box.sql("SELECT 1 FROM artifacts WHERE title = ?", run))
        return agent

    with closing(Witness()) as witness:
        agents = [start("run_one")]
        box.run("pithos", "run", "cleanup", "--run", "run_one", "--reason", "too soon")
        agents.append(start("run_two"))
        assert box.wait(lambda: checks.held_twice(box, witness)) == [
            "run_one was still alive when run_two claimed its task"
        ]
        for agent in agents:
            agent.kill()
            agent.wait()
        assert checks.doubled(box, witness) == []
        witness.notes.append({"action": "started", "run": "run_one"})
        assert checks.doubled(box, witness) == ["run_one was started 2 times"]
    box.run("pithos", "task", "complete", env={"PITHOS_RUN_ID": "run_two"})
    assert checks.lost(box, [repo], [task]) == []
    (repo / task).unlink()
    assert "is on no trunk" in checks.lost(box, [repo], [task])[0]
    with Nearby(box) as far:
        (far.data / "runs" / "run_one").mkdir(parents=True)
        assert checks.left_on_hosts([far], None) == [f"{far.data}/runs/run_one is left"]
