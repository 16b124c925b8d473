"""The supervisor is disposable: agents outlive it, and the next one adopts them."""

import os
import shutil
import signal
import sys
from pathlib import Path

import psutil
import pytest

from pdx.supervisor import presence
from tests.support import fagent
from tests.support.box import Box
from tests.support.fagent import do, on

DYING_DAEMON = Path(__file__).parents[2] / "support" / "faults" / "dying_daemon.py"
# The daemon dies on entering each of these, which is also just after the one before.
STEPS = [
    "pdx.supervisor.starting:prepare",
    "pdx.supervisor.starting:record_intent",
    "pdx.store.supervision.launches:intend",
    "pdx.harness.launch:write_files",
    "pdx.hosts.local.base:write_spec",
    "pdx.hosts.local.base:_refuse_if_stopped",
    "pdx.hosts.local.base:_await_report",
    "pdx.store.supervision.launches:started",
]


def kill_daemon(box):
    os.kill(presence.find(box.paths).pid, signal.SIGKILL)
    box.wait(lambda: not presence.find(box.paths), "the daemon to die")


def launch_of(box, run_id):
    return box.sql("SELECT * FROM launches WHERE run_id = ?", run_id)[0]


def test_agents_outlive_the_daemon_and_are_adopted_once(box):
    repos = {name: box.repo(name) for name in ("quick", "slow")}
    agents = fagent.install(
        box,
        on(
            "execute",
            do("wait", path=box.root / "{title}.go"),
            do("run", argv=["pithos", "task", "complete", "{task}", "--token", "{token}"]),
            do("exit", code=7),
        ),
    )
    box.open()
    quick, slow = (box.add(name, "--to", "execute", "--in", repo) for name, repo in repos.items())
    runs = {task: agents.wait_for("claim", task_id=task)["run_id"] for task in (quick, slow)}
    kill_daemon(box)

    (box.root / "quick.go").touch()
    box.wait_for_task(quick, "done")
    box.open()

    box.wait(lambda: launch_of(box, runs[quick])["phase"] == "gone", "the exit to be recorded")
    assert launch_of(box, runs[quick])["exit_status"] == 7
    assert launch_of(box, runs[slow])["phase"] == "live"
    (box.root / "slow.go").touch()
    assert box.wait_for_task(slow, "done")["attempts"] == 1
    assert sorted(entry["role"] for entry in agents.log("start")) == ["pandora", "war", "war"]


@pytest.mark.parametrize(("role", "capability"), [("toil", "triage"), ("greed", "design")])
@pytest.mark.parametrize("step", STEPS)
@pytest.mark.one_in(3)
def test_the_box_recovers_from_a_kill_between_any_two_steps_of_a_launch(
    box, step, role, capability
):
    agents = fagent.install(box)
    task = box.add("Once", "--to", capability)

    died = box.run(sys.executable, DYING_DAEMON, role, step, check=False)

    assert died.returncode == -signal.SIGKILL, died.stderr
    box.open()
    assert box.wait_for_task(task, "done")["attempts"] == 1
    assert len(agents.log("claim", task_id=task)) <= 1
    box.wait(
        lambda: len(box.sql("SELECT 1 FROM launches WHERE phase != 'gone'")) == 1, "Pandora alone"
    )
    assert len(agents.log("complete", task_id=task)) == 1
    assert sorted(box.sessions()) == ["pdx--daemon", "pdx--pandora"]
    assert box.alerts() == []
    box.close()
    box.wait(lambda: not box.processes(), "every process to end")


def test_after_a_reboot_held_tasks_move_again_at_no_cost(box):
    agents = fagent.install(
        box, on("triage", do("hang", first=1)), on("design", do("hold", first=1))
    )
    box.open()
    tasks = [box.add("Headless"), box.add("In tmux", "--to", "design")]
    agents.wait_for("claim", count=2)
    for process in box.processes():
        process.suspend()
    box.destroy()
    os.mkdir(box.tmux_dir, 0o700)

    box.open()

    assert [box.wait_for_task(task, "done")["attempts"] for task in tasks] == [1, 1]
    assert "pithos briefing" in agents.wait_for("message", role="pandora")["text"]
    assert box.alerts() == []


def test_when_tmux_dies_headless_work_goes_on_and_pandora_returns(box):
    agents = fagent.install(
        box, on("triage", do("wait", path=box.root / "go")), on("design", do("hold", first=1))
    )
    box.open()
    headless, in_tmux = box.add("Headless"), box.add("In tmux", "--to", "design")
    agents.wait_for("claim", count=2)

    box.tmux("kill-server")
    box.wait(lambda: not presence.find(box.paths), "the daemon to stop")
    box.open()

    (box.root / "go").touch()
    assert [box.wait_for_task(task, "done")["attempts"] for task in (headless, in_tmux)] == [1, 1]
    assert len(agents.log("start", role="toil")) == 1
    assert "pdx--pandora" in box.sessions()


@pytest.mark.parametrize("fault", ["exit 1", "exec sleep 600"])
def test_a_broken_tmux_kills_nothing_and_spends_nothing(box, fault):
    tools, broken = box.root / "tools", box.root / "broken"
    tools.mkdir()
    real = shutil.which("tmux")
    (tools / "tmux").write_text(f'#!/bin/sh\n[ -e "{broken}" ] && {fault}\nexec {real} "$@"\n')
    (tools / "tmux").chmod(0o755)
    box.env["PATH"] = f"{tools}:{box.env['PATH']}"
    agents = fagent.install(box, on("design", do("wait", path=box.root / "go")))
    box.open("--interval-seconds", "0.05")
    held = box.add("In tmux", "--to", "design")
    agents.wait_for("claim", role="greed")

    broken.touch()
    box.run("pdx", "tell", "pandora", "Still there?")
    box.wait_for_task(box.add("Needs no tmux"), "done")
    broken.unlink()

    agents.wait_for("message", role="pandora")
    (box.root / "go").touch()
    assert box.wait_for_task(held, "done")["attempts"] == 1
    assert sorted(entry["role"] for entry in agents.log("start")) == ["greed", "pandora", "toil"]


def test_close_ends_a_hung_daemon_and_the_agents_of_a_dead_one(box):
    agents = fagent.install(box, on("triage", do("hang")))
    box.open()
    task = box.add("Held")
    agents.wait_for("claim")
    psutil.Process(presence.find(box.paths).pid).suspend()

    box.close()

    box.wait(lambda: not box.processes(), "every process to end")
    assert (box.task(task)["status"], box.task(task)["attempts"]) == ("queued", 0)


def test_two_boxes_with_long_paths_share_a_tmux_server_with_a_person(tmp_path):
    stem = tmp_path / ("d" * 200)
    first, second = (Box(tmp_path / name, data=f"{stem}{name}") for name in "ab")
    second.env["TMUX_TMPDIR"] = first.tmux_dir
    try:
        first.tmux("new-session", "-d", "-s", "pdx--pandora-notes", "cat")
        for box in (first, second):
            fagent.install(box)
            box.open()
            box.wait_for_task(box.intake(f"For {box.root.name}")["data"]["task_id"], "done")
        pids = [box.json("pdx", "open", "--json")["daemon_pid"] for box in (first, second)]
        assert pids[0] != pids[1]
        theirs = set(first.sessions()) - {"pdx--daemon", "pdx--pandora"}
        assert len(theirs) == 3

        first.close()
        first.run("pdx", "init", "--nuke")

        assert set(first.sessions()) == theirs
        assert first.screen("pdx--pandora-notes").strip() == ""
        second.wait_for_task(second.add("Still open"), "done")
        assert [task["title"] for task in second.sql("SELECT title FROM tasks")] == [
            "For b",
            "Still open",
        ]
    finally:
        first.destroy()
        second.destroy()


def test_no_run_variable_leaks_from_the_opener_or_from_tmux(box):
    strangers = {"PITHOS_RUN_ID": "run_other", "PITHOS_PARENT_REPO_PATH": "/x", "CLAUDECODE": "1"}
    box.run("tmux", "new-session", "-d", "-s", "mine", "cat", env=strangers)
    dump = do("run", argv=["sh", "-c", 'env > "$HOME/$PITHOS_CAPABILITY.env"'])
    agents = fagent.install(box, on("triage", dump), on("design", dump))
    box.run("pdx", "open", env=strangers)

    for capability in ("triage", "design"):
        task = box.wait_for_task(box.add("Look", "--to", capability), "done")
        lines = (box.home / f"{capability}.env").read_text().splitlines()
        env = dict(line.partition("=")[::2] for line in lines)
        assert env["PITHOS_RUN_ID"] == agents.wait_for("claim", task_id=task["id"])["run_id"]
        assert env["PITHOS_SCOPE_ID"] == "global"
        assert not {"PITHOS_PARENT_REPO_PATH", "CLAUDECODE"} & set(env)
