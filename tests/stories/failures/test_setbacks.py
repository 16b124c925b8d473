"""Runs that crash, hang, linger or cannot start."""

import json
import sys

import psutil
import pytest

from pdx.supervisor import presence
from tests.support import fagent
from tests.support.fagent import do, on, on_start

STUBBORN_CHILD = """
import os, signal, sys, time
if os.fork():
    sys.exit()
os.setsid()
for fd in (0, 1, 2):
    os.close(fd)
signal.signal(signal.SIGHUP, signal.SIG_IGN)
signal.signal(signal.SIGTERM, signal.SIG_IGN)
with open(sys.argv[1] + ".draft", "w") as file:
    file.write(str(os.getpid()))
os.rename(sys.argv[1] + ".draft", sys.argv[1])
time.sleep(600)
"""


def open_with(box, **settings):
    box.write_config("supervisor.toml", {"supervisor": {"backoff_seconds": 0.01, **settings}})
    box.open()


def runs_of(box, role):
    return box.sql("SELECT * FROM runs WHERE agent_kind = ? ORDER BY rowid", role)


def test_killing_a_run_fails_its_task_and_ends_its_whole_tree_before_a_retry(box):
    pid_file = box.root / "child.pid"
    agents = fagent.install(
        box,
        on(
            "triage",
            do("run", argv=[sys.executable, "-c", STUBBORN_CHILD, pid_file], first=1),
            do("hang", first=1),
            do(
                "run",
                argv=["sh", "-c", f"! grep -qs '^State:.[^Z]' /proc/$(cat {pid_file})/status"],
            ),
        ),
    )
    open_with(box, stop_grace_seconds=1.5)
    task = box.add("Runs wild")
    box.wait(pid_file.exists, "the child")
    child = psutil.Process(int(pid_file.read_text()))

    killed = box.run("pdx", "run", "kill", agents.wait_for("claim")["run_id"], "--reason", "wild")

    assert killed.stdout == ""
    assert box.task(task)["status"] == "failed"
    (alert,) = box.alerts("interrupt")
    assert "wild" in alert["body"]
    box.run("pdx", "task", "replay", task[:-2], "--reason", "again")
    box.wait_for_task(task, "done")
    assert not child.is_running()
    assert box.task(alert["id"])["status"] == "done"


def test_a_kill_needs_no_daemon(box):
    agents = fagent.install(box, on("triage", do("hang")))
    box.open()
    task = box.add("Held")
    agent = psutil.Process(agents.wait_for("claim")["pid"])
    psutil.Process(presence.find(box.paths).pid).terminate()
    box.wait(lambda: not presence.find(box.paths), "the daemon to stop")
    assert agent.is_running()

    box.run("pdx", "task", "kill", task, "--reason", "enough")

    assert not agent.is_running()


def test_a_run_that_never_exits_is_ended_and_its_task_stays_done(box):
    fagent.install(
        box,
        on(
            "triage",
            do("run", argv=["pithos", "task", "complete", "{task}", "--token", "{token}"]),
            do("hang"),
        ),
    )
    open_with(box, exit_grace_seconds=0.1)
    first, second = box.add("One"), box.add("Two")
    box.wait_for_task(second, "done")
    assert (box.task(first)["status"], runs_of(box, "toil")[0]["status"]) == ("done", "ended")
    assert box.sql(
        "SELECT stop_reason FROM launches WHERE run_id = ?", runs_of(box, "toil")[0]["id"]
    ) == [{"stop_reason": "finished"}]
    assert box.alerts() == []


def test_a_crashing_run_is_retried_then_dead_lettered_with_its_stderr(box):
    fagent.install(box, on("triage", do("exit", code=9, stderr="segfault in parser")))
    open_with(box)

    task = box.wait_for_task(box.add("Poison"), "dead_letter")

    assert task["attempts"] == len(runs_of(box, "toil")) == 3
    (alert,) = box.alerts()
    assert alert["kind"] == "dead_letter"
    assert "segfault in parser" in alert["body"]
    assert f"pdx task replay {task['id']}" in alert["body"]


def test_failed_launches_stop_with_one_alert_and_stay_stopped_across_a_restart(box):
    broken = on_start(do("exit", code=3, stderr="unknown flag --fast"), role="war")
    agents = fagent.install(box, broken)
    open_with(box)
    tasks = [box.add("Work", "--to", "execute", "--in", box.repo(name)) for name in ("a", "b")]
    box.wait(lambda: len(box.sql("SELECT 1 FROM pauses WHERE until IS NULL")) == 2, "both to stop")

    box.close()
    box.open()
    box.wait_for_task(box.add("Another role carries on"), "done")

    assert len(runs_of(box, "war")) == 8
    (alert,) = box.alerts()
    assert alert["kind"] == "launch_failure"
    assert "unknown flag --fast" in alert["body"]
    assert [box.task(task)["attempts"] for task in tasks] == [0, 0]
    agents.script()
    box.run("pdx", "resume")
    assert [box.wait_for_task(task, "done")["attempts"] for task in tasks] == [1, 1]
    assert box.task(alert["id"])["status"] == "done"


def test_a_missing_program_raises_one_alert_and_a_config_edit_mends_it(box):
    fagent.install(box)
    good = (box.paths.user / "agents.toml").read_text()
    missing = '\n[[rules]]\nagent = "toil"\nagents.toil.harness.argv = ["/no/such/agent"]\n'
    box.write_config("agents.toml", good + missing)
    open_with(box)
    task = box.add("Waits")
    (alert,) = box.wait(box.alerts, "an alert")
    assert "/no/such/agent" in alert["body"]

    box.write_config("agents.toml", good)

    box.wait_for_task(task, "done")
    assert len(box.alerts()) == 1


def test_a_run_that_never_claims_times_out(box):
    fagent.install(box, on_start(do("hang"), role="toil"))
    open_with(box, claim_seconds=0.2, launch_tries=2)
    task = box.add("Ignored")
    (alert,) = box.wait(box.alerts, "an alert")
    assert "did not claim" in alert["body"]
    assert [run["status"] for run in runs_of(box, "toil")] == ["timed_out"] * 2
    assert box.task(task)["attempts"] == 0


def test_a_stalled_run_raises_one_alert_and_is_left_alone(box):
    fagent.install(box, on("triage", do("wait", path=box.root / "go")))
    open_with(box, stall_seconds=0.2)
    task = box.add("Slow")
    (alert,) = box.wait(lambda: box.alerts("run_stalled"), "an alert")
    assert runs_of(box, "toil")[0]["id"] in alert["body"]

    (box.root / "go").touch()

    assert box.wait_for_task(task, "done")["attempts"] == 1
    box.wait_for_task(alert["id"], "done")
    assert len(box.alerts()) == 1


@pytest.mark.parametrize("reason", ["branch_mismatch", "missing"])
def test_a_failed_precondition_cancels_the_task_until_it_is_replayed(box, reason):
    fagent.install(box)
    repo = box.repo()
    task = box.add("Work", "--to", "execute", "--in", repo)
    if reason == "missing":
        repo.rename(box.root / "elsewhere")
    else:
        box.git(repo, "switch", "-c", "feature")
    box.open()

    box.wait_for_task(task, "cancelled")

    (alert,) = box.alerts("launch_precondition")
    assert reason in alert["body"]
    assert runs_of(box, "war") == []
    if reason == "missing":
        (box.root / "elsewhere").rename(repo)
    box.git(repo, "switch", "main")
    box.run("pdx", "task", "replay", task, "--reason", "fixed")
    box.wait_for_task(task, "done")


def test_a_run_that_someone_else_registered_is_left_alone(box):
    fagent.install(box)
    open_with(box, claim_seconds=0.01)
    flags = "--agent greed --mode hitl --scope global --cwd / --harness-kind pi --session-id s"
    run = box.json("pithos", "run", "upsert", *flags.split(), "--session-log-path", "/l")["run"]
    assert "did not start" in box.error("pdx", "run", "kill", run["id"], "--reason", "x")["message"]
    box.close()
    assert runs_of(box, "greed")[0]["status"] == "live"


def test_a_broken_config_edit_raises_one_alert_and_the_last_good_one_stands(box):
    fagent.install(box)
    box.open()
    good = (box.paths.user / "agents.toml").read_text()

    box.write_config("agents.toml", good + "\n[agents.war\n")

    (alert,) = box.wait(box.alerts, "an alert")
    assert (alert["kind"], "agents.toml" in alert["body"]) == ("config_error", True)
    box.wait_for_task(box.add("Still works"), "done")
    box.write_config("agents.toml", good)
    box.wait_for_task(alert["id"], "done")
    assert len(box.alerts()) == 1


def test_two_hundred_runs_leave_no_zombie_and_no_descriptor(box):
    script = box.root / "agent.sh"
    script.write_text(
        "held=$(pithos task claim --scope global --capability intake) || exit 0\n"
        'id=${held#*\\"id\\":\\"}\nexec pithos task complete "${id%%\\"*}" --token 1\n'
    )
    envy = {"harness": {"kind": "command", "argv": ["sh", str(script)]}, "max_per_scope": 4}
    box.write_config("agents.toml", {"agents": {"envy": envy}})
    fagent.install(box, roles=["pandora"])
    box.open()
    daemon = psutil.Process(presence.find(box.paths).pid)

    def descriptors_after(runs):
        for number in range(runs):
            box.intake(f"Event {number}")
        busy = "SELECT 1 FROM tasks WHERE status != 'done' UNION ALL "
        busy += "SELECT 1 FROM launches WHERE phase != 'gone'"
        box.wait(lambda: len(box.sql(busy)) == 1, "the queue to drain", timeout=200)
        # Each worker thread has its own connection, so those are bounded apart from the rest.
        stores = [each for each in daemon.open_files() if "pithos.sqlite" in each.path]
        assert len(stores) < 60
        return daemon.num_fds() - len(stores)

    before = descriptors_after(10)
    descriptors_after(190)

    box.wait(lambda: descriptors_after(0) <= before, "descriptors to be closed")
    assert psutil.STATUS_ZOMBIE not in [child.status() for child in daemon.children()]
    assert box.alerts() == []
    logs = box.run("pdx", "daemon", "logs", "--all").stdout.splitlines()
    assert [line for line in logs if json.loads(line)["level"] == "error"] == []
