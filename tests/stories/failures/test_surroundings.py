"""A full disk, a locked or damaged store, a hung git, a failing step, and awkward names."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from pdx.supervisor import presence
from pdx.system.paths import Paths
from tests.support import fagent
from tests.support.box import Box
from tests.support.fagent import do, on, on_message

DISK_BYTES = 16 * 1024 * 1024
OVERDUE_SITE = Path(__file__).parents[2] / "support" / "faults" / "overdue_site.py"
IMPATIENT_PDX = """
import sys
from pdx.store import connection
connection.BUSY_SECONDS = 0.1
from pdx.cli.main import run
sys.exit(run("pdx", sys.argv[1:]))
"""


def open_with(box, **settings):
    box.write_config("supervisor.toml", {"supervisor": {"backoff_seconds": 0.01, **settings}})
    box.open()


def logged_errors(box):
    return box.paths.log.read_text(errors="replace").count('"level": "error"')


def stand_in(box, program, script):
    """Put a script in front of a real program. It runs while the returned file exists."""
    tools, switch = box.root / "tools", box.root / f"{program}.broken"
    tools.mkdir(exist_ok=True)
    real = shutil.which(program)
    (tools / program).write_text(f'#!/bin/sh\n[ -e "{switch}" ] && {script}\nexec {real} "$@"\n')
    (tools / program).chmod(0o755)
    box.env["PATH"] = f"{tools}:{box.env['PATH']}"
    return switch


class TestFullDisk:
    @pytest.fixture
    def box(self, tmp_path):
        disk = tmp_path / "disk"
        disk.mkdir()
        argv = ["mount", "-t", "tmpfs", "-o", f"size={DISK_BYTES}", "tmpfs", disk]
        if (mounted := subprocess.run(argv, capture_output=True, text=True)).returncode:
            pytest.skip(f"This machine does not allow a small disk: {mounted.stderr.strip()}")
        scratch = Box(tmp_path, data=disk / "data")
        scratch.paths = Paths(scratch.paths.data, tmp_path / "config")
        scratch.env["PDX_USER_DATA_DIR"] = str(scratch.paths.user)
        yield scratch
        scratch.destroy()
        subprocess.run(["umount", "--lazy", disk], check=True)

    def fill(self, box):
        filler = box.paths.data.parent / "filler"
        with pytest.raises(OSError, match="No space left"), filler.open("ab") as file:
            file.write(bytes(DISK_BYTES))
        return filler

    def add_until_refused(self, box):
        """The store may have room left in its own files. Returns what it took, and its error."""
        taken = []
        while not (added := box.run("pdx", "add", "Squeezed", "--json", check=False)).returncode:
            taken.append(json.loads(added.stdout)["task"]["id"])
        return taken, json.loads(added.stderr)["error"]["message"]

    def test_nothing_unsaved_is_acknowledged_and_work_resumes_when_space_returns(self, box):
        agents = fagent.install(box, on("triage", do("wait", path=box.root / "go")))
        open_with(box)
        daemon = presence.find(box.paths).pid
        tasks = [box.add("Held"), box.add("Waiting")]
        first = agents.wait_for("claim")["pid"]

        filler = self.fill(box)
        taken, refusal = self.add_until_refused(box)
        event = box.intake("Refused", "x" * 200_000)
        (box.root / "go").touch()
        box.wait(lambda: first not in [each.pid for each in box.processes()], "the agent to leave")

        assert "full" in refusal
        assert not event["ok"]
        assert "full" in event["error"]
        assert box.json("pdx", "task", "list", "--json")["tasks"]
        filler.unlink()
        tasks += [*taken, box.add("Afterwards")]
        assert {box.wait_for_task(task, "done")["attempts"] for task in tasks} == {1}
        assert len(box.sql("SELECT 1 FROM tasks WHERE capability != 'escalate'")) == len(tasks)
        assert box.sql("PRAGMA integrity_check") == [{"integrity_check": "ok"}]
        assert presence.find(box.paths).pid == daemon
        last = box.run("pdx", "daemon", "logs").stdout.splitlines()[-1]
        assert json.loads(last)["level"] == "info"

    def test_close_still_ends_every_agent(self, box):
        agents = fagent.install(box, on("triage", do("hang", first=1)))
        open_with(box)
        task = box.add("Held")
        agents.wait_for("claim")
        filler = self.fill(box)
        self.add_until_refused(box)
        while not box.run("pdx", "tell", "war", "The last page.", check=False).returncode:
            self.fill(box)

        box.run("pdx", "close", check=False)

        box.wait(lambda: not box.processes(), "every process to end")
        filler.unlink()
        box.open()
        assert box.wait_for_task(task, "done")["attempts"] == 1


def test_a_locked_store_delays_writers_and_hides_nothing_from_readers(box):
    agents = fagent.install(box, on("triage", do("wait", path=box.root / "go")))
    open_with(box)
    held = box.add("Held")
    agents.wait_for("claim")
    with closing(sqlite3.connect(box.paths.database, timeout=30)) as intruder:
        intruder.execute("BEGIN IMMEDIATE")

        refusal = box.error(sys.executable, "-c", IMPATIENT_PDX, "add", "Too early")

        assert "locked by another program" in refusal["message"]
        assert [task["id"] for task in box.json("pdx", "task", "list", "--json")["tasks"]] == [held]
        assert box.json("pdx", "daemon", "status", "--json")
        with ThreadPoolExecutor() as pool:
            patient = pool.submit(box.intake, "Patient")
            (box.root / "go").touch()
            agents.wait_for("wait")
            assert not patient.done()
            intruder.rollback()

    tasks = [held, patient.result()["data"]["task_id"]]
    assert [box.wait_for_task(task, "done")["attempts"] for task in tasks] == [1, 1]
    assert len(box.sql("SELECT 1 FROM tasks")) == 2


def test_close_ends_every_agent_though_the_store_is_ruined(box):
    agents = fagent.install(box, on("triage", do("hang")), on("design", do("hold")))
    open_with(box)
    box.add("Headless")
    box.add("In tmux", "--to", "design")
    agents.wait_for("claim", count=2)
    ruin = box.root / "ruin"
    ruin.write_bytes(b"Not a database. " * 1000)
    for name in ("-wal", "-shm"):
        os.unlink(f"{box.paths.database}{name}")
    ruin.replace(box.paths.database)

    error = box.error("pdx", "close")

    assert "pdx restore" in error["message"]
    box.wait(lambda: not box.processes(), "every process to end")
    assert box.paths.database.read_bytes() == b"Not a database. " * 1000


class TestHungGit:
    def hang(self, box):
        """Returns a task whose launch is stuck in git, the switch, and git's pid."""
        hang = '[ "$1" != --version ] && echo $$ >>"$HOME/hung" && exec sleep 600'
        switch = stand_in(box, "git", hang)
        fagent.install(box)
        task = box.add("Needs git", "--to", "execute", "--in", box.repo())
        switch.touch()
        open_with(box)
        hung = box.home / "hung"
        return task, switch, int(box.wait(lambda: hung.exists() and hung.read_text(), "git"))

    def test_it_holds_up_only_its_own_launch_which_is_tried_again(self, box):
        (box.root / "site").mkdir()
        shutil.copy(OVERDUE_SITE, box.root / "site" / "sitecustomize.py")
        box.env["PYTHONPATH"] = str(box.root / "site")
        task, switch, git = self.hang(box)

        box.wait_for_task(box.add("Needs no git"), "done")

        assert box.task(task)["status"] == "queued"
        switch.unlink()
        (box.home / f"overdue-{git}").touch()
        assert box.wait_for_task(task, "done")["attempts"] == 1
        assert git not in [process.pid for process in box.processes()]
        assert box.alerts() == []

    def test_close_leaves_nothing_of_it(self, box):
        task, switch, git = self.hang(box)
        switch.unlink()

        box.close()

        assert git not in [process.pid for process in box.processes()]
        box.wait(lambda: not box.processes(), "every process to end")
        assert (box.task(task)["status"], box.task(task)["attempts"]) == ("queued", 0)


def test_a_kill_that_cannot_be_confirmed_raises_one_alert_and_keeps_its_slot(box):
    broken = stand_in(box, "tmux", "exit 1")
    agents = fagent.install(box, on("design", do("hold"), title="First"))
    open_with(box)
    first, second = (box.add(title, "--to", "design") for title in ("First", "Second"))
    run = agents.wait_for("hold", task_id=first)["run_id"]
    broken.touch()

    box.run("pdx", "run", "kill", run, "--reason", "enough", check=False)

    (alert,) = box.wait(lambda: box.alerts("kill_failure"), "the alert")
    assert run in alert["body"]
    assert len(box.sql("SELECT 1 FROM runs WHERE agent_kind = 'greed'")) == 1
    broken.unlink()
    box.wait_for_task(second, "done")
    assert box.task(alert["id"])["status"] == "done"
    assert [each["kind"] for each in box.alerts()] == ["interrupt", "kill_failure"]


def test_a_step_that_keeps_failing_raises_one_alert_as_soon_as_that_can_be_stored(box):
    fagent.install(box)
    open_with(box)
    refuse = "CREATE TRIGGER {} BEFORE {} BEGIN SELECT raise(ABORT, 'bad sector'); END"
    box.sql(refuse.format("no_alert", "INSERT ON repair_alerts"))
    box.sql(refuse.format("no_ending", "UPDATE OF ended_at ON launches"))
    box.wait_for_task(box.add("Its run cannot be closed"), "done")
    waiting = box.add("Needs that slot")
    box.wait(lambda: logged_errors(box) > 3, "four failures")

    box.sql("DROP TRIGGER no_alert")

    (alert,) = box.wait(box.alerts, "the alert")
    assert alert["kind"] == "reconciler_stuck"
    assert "bad sector" in alert["body"]
    box.wait_for_task(box.intake("Other work goes on")["data"]["task_id"], "done")
    box.sql("DROP TRIGGER no_ending")
    box.wait_for_task(waiting, "done")
    assert len(box.alerts()) == 1


@pytest.mark.parametrize(
    "name",
    [
        '-it\'s "a" $HOME #{pane_id} `id` %s {x} [*]; .é 箱\\',
        os.fsdecode(b"not utf-8 \xff\xfe\ttab\nline"),
    ],
    ids=["punctuation", "bytes"],
)
def test_any_path_and_title_go_through_a_whole_box_in_the_c_locale(tmp_path, name):
    box = Box(tmp_path, data=tmp_path / f"data {name}")
    del box.env["LANG"]
    box.env["LC_ALL"] = "C"
    title = "Fix \x1b[2J “it” $(id) #{session_name} {{ 7*7 }} [bold] 箱"
    try:
        repo = box.repo(name)
        agents = fagent.install(
            box,
            on("execute", do("write", path="é.txt", text="{body}"), do("commit", message="Write")),
            on("review", do("hold")),
            on_message("箱", do("complete"), role="greed"),
        )
        box.open()

        work = box.add(title, "--to", "execute", "--in", repo, "--body", "Ünï 箱")
        review = box.add(title, "--to", "review", "--in", repo, "--after", work)
        agents.wait_for("hold", role="greed")
        shown = [
            box.run("pdx", *words).stdout
            for words in (["task", "list"], ["run", "list"], ["daemon", "status"])
        ]
        box.run("pdx", "tell", "greed", "Approved 箱")

        box.wait_for_task(review, "done")
        assert box.git(repo, "show", "HEAD:é.txt") == "Ünï 箱"
        assert "\x1b" not in "".join(shown)
        assert box.task(box.intake(title)["data"]["task_id"])["title"].endswith("[bold] 箱")
        assert (box.alerts(), logged_errors(box)) == ([], 0)
        box.close()
        box.wait(lambda: not box.processes(), "every process to end")
    finally:
        box.destroy()
