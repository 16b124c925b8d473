"""The monitor of a confined run, under a real daemon."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from tests.support import sandboxes

pytestmark = pytest.mark.sandbox
AGENT = """\
pithos task claim
pithos monitor add --title Box -- pithos briefing 2>"$TMPDIR/refusal"
pithos monitor add --title Look --every 1s -- sh ./look.sh
pithos task complete --report - <"$TMPDIR/refusal"
"""


def test_it_runs_confined_after_its_run_has_ended_and_the_sandbox_is_off(box):
    repo, secret, planted = box.repo(), box.home / "secret", box.root / "planted"
    secret.write_text("A dummy secret\n")
    (repo / "look.sh").write_text(
        f"git log -1 --format=%s; cat {secret}; touch {planted} ./planted; echo looked\n"
    )
    box.git(repo, "add", ".")
    box.git(repo, "commit", "-m", "Add a script")
    harnesses = {"toil": ["sh", "-c", AGENT], "pandora": ["sleep", "600"]}
    roles = {role: {"harness": {"kind": "command", "argv": it}} for role, it in harnesses.items()}
    box.write_config("agents.toml", {"agents": roles})
    sandboxes.enable(box)
    box.open()

    box.wait_for_task(box.add("Watch", "--in", repo), "done")
    box.run("pdx", "pause")
    box.wait(lambda: box.sql("SELECT 1 FROM launches WHERE phase = 'gone'"), "the run's end")
    (first,) = box.wait(lambda: box.sql("SELECT output FROM monitors WHERE output IS NOT NULL"))
    box.write_config("supervisor.toml", {})
    box.git(repo, "commit", "--allow-empty", "-m", "Move on")
    (woken,) = box.wait(lambda: box.sql("SELECT body FROM tasks WHERE title = 'Look'"))

    assert first["output"].split("\n")[:2] == ["Add a script", "looked"]
    assert "+Move on" in woken["body"]
    assert "dummy" not in woken["body"]
    assert not planted.exists()
    assert not (repo / "planted").exists()
    assert "cannot call the box" in box.sql("SELECT body FROM artifacts")[0]["body"]
    box.wait(lambda: not list(box.paths.sandbox.glob("runs/monitor-*")), "its scratch to go")


def test_scheduled_work_wakes_itself_and_watches_its_worktree(box):
    repo = box.repo()
    war = """\
case $(pithos task claim) in
*Nightly*)
    echo one > notes; git add notes; git commit -qm Note
    pithos wakeup add --after 1s --title Woken
    pithos monitor add --title Changed --every 1s -- 'git log -1 --format=%s; cat notes';;
esac
pithos task complete
"""
    harnesses = {"war": ["sh", "-ec", war], "pandora": ["sleep", "600"]}
    roles = {role: {"harness": {"kind": "command", "argv": it}} for role, it in harnesses.items()}
    box.write_config("agents.toml", {"agents": roles})
    sandboxes.enable(box)
    flags = ("--title", "Nightly", "--to", "execute", "--in", repo, "--worktree")
    box.run("pdx", "schedule", "add", "nightly", "--every", "1d", *flags)
    with closing(sqlite3.connect(box.paths.database)) as db, db:
        db.execute("UPDATE schedules SET next_at = ?", [time.time()])
    box.open()

    def done(title):
        return box.sql("SELECT * FROM tasks WHERE title = ? AND status = 'done'", title)

    box.wait(lambda: done("Wakeup: Woken") or box.alerts())
    (first,) = box.wait(lambda: box.sql("SELECT * FROM monitors WHERE output IS NOT NULL"))
    (worktree,) = box.sql("SELECT path FROM worktrees")
    Path(worktree["path"], "notes").write_text("two\n")
    (changed,) = box.wait(lambda: done("Changed"))

    assert first["output"].split() == ["Note", "one"]
    assert "+two" in changed["body"]
    assert box.alerts() == []
