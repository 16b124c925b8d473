"""Nothing starts, and nothing is made, on a git, tmux or SQLite that is too old."""

import pytest

from tests.doctor.test_requirements import OLD_SQLITE, script
from tests.support import fagent

LAUNCHES = [("open", "--detach"), ("daemon", "run")]


@pytest.mark.parametrize("command", LAUNCHES, ids=" ".join)
def test_an_old_git_and_an_old_tmux_are_refused_together(box, command):
    fagent.install(box)
    old = script(box.root / "old", "git", "echo git version 2.25.1")
    script(old, "tmux", "echo tmux 2.8")

    error = box.error("pdx", *command, env={"PATH": f"{old}:{box.env['PATH']}"}, timeout=60)

    assert f"git 2.25.1 at {old}/git is too old. The box needs git 2.31" in error["message"]
    assert f"tmux 2.8 at {old}/tmux is too old. The box needs tmux 3.1" in error["message"]
    assert not box.paths.database.exists()
    assert box.processes() == []


@pytest.mark.parametrize("command", [*LAUNCHES, ("init",)], ids=" ".join)
def test_an_old_sqlite_leaves_no_data_dir(box, command):
    (box.root / "sitecustomize.py").write_text(f"import sqlite3\n{OLD_SQLITE}\n")
    error = box.error("pdx", *command, env={"PYTHONPATH": box.root})
    assert error["message"].startswith("SQLite 3.31.1")
    assert not box.paths.data.exists()
