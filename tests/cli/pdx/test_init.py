import json
import os
import sqlite3
from contextlib import closing

import pytest

from pdx.hosts.protocol import Program
from pdx.hosts.registry import hosts
from pdx.system import locks
from tests.support.cli import InProcess


def files_under(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def titles(database):
    with closing(sqlite3.connect(database)) as db:
        return [title for (title,) in db.execute("SELECT title FROM tasks")]


@pytest.fixture
def used(box):
    """A box with a task, a log, a stray file and a config of the person's own."""
    box.run("pdx", "init")
    box.add("History")
    box.write_config("agents.toml", 'harness.model = "mine"')
    box.paths.runs.mkdir(exist_ok=True)
    for name in ("pdx.jsonl", "pdx.jsonl.1", "runs/run_old.stdout.log", "stray.txt"):
        (box.paths.data / name).write_text("Old.")
    return box


def test_init_rewrites_our_files_and_keeps_the_persons(box):
    data, user = box.paths.data, box.paths.user
    assert str(user) in box.run("pdx", "init").stdout
    made = {"AGENTS.md", "CLAUDE.md", "PANDORA.md", "agents.toml", "artifacts.toml"}
    assert set(os.listdir(user)) == made | {"supervisor.toml"}
    assert box.sql("SELECT kind FROM scopes WHERE id = ?", f"repo:{user}") == [{"kind": "repo"}]
    assert os.access(box.paths.bin / "pithos", os.X_OK)

    ours = [data / "agents.toml", data / "templates/war.md", user / "PANDORA.md"]
    before = [file.read_text() for file in ours]
    for file in [*ours, user / "AGENTS.md"]:
        file.chmod(0o644)
        file.write_text("# Edited.")
    (data / "templates/stale").mkdir(mode=0o555)
    data.chmod(0o755)
    assert box.json("pdx", "init", "--json")["data_dir"] == str(data)
    assert [file.read_text() for file in ours] == before
    assert not any(file.stat().st_mode & 0o222 for file in ours)
    assert (user / "AGENTS.md").read_text() == "# Edited."
    assert not (data / "templates/stale").exists()
    assert data.stat().st_mode & 0o777 == 0o700


def test_broken_toml_leaves_nothing_half_made(box):
    user = box.root / "dotfiles"
    user.mkdir()
    (user / "agents.toml").write_text("[agents")
    error = box.error("pdx", "init", env={"PDX_USER_DATA_DIR": user})
    assert (error["code"], error["exit"]) == ("CONFIG_ERROR", 2)
    assert not box.paths.data.exists()
    assert os.listdir(user) == ["agents.toml"]


@pytest.mark.parametrize(("flag", "stray_stays"), [("--clean", True), ("--nuke", False)])
def test_a_reset_says_what_goes_and_keeps_one_backup(used, flag, stray_stays):
    paths, outside = used.paths, used.repo()
    (paths.data / "link").symlink_to(outside)
    config = files_under(paths.user)
    said = used.run("pdx", "init", flag).stdout
    assert "pithos.sqlite" in said.splitlines()[0]
    assert titles(paths.database) == []
    assert not [*paths.data.glob("pdx.jsonl*"), *paths.runs.glob("*")]
    assert (paths.data / "stray.txt").exists() is stray_stays
    assert files_under(paths.user) == config
    assert (outside / "README.md").exists()

    # A second reset, of an empty box, must not cost the history.
    used.run("pdx", "init", flag)
    [backup] = paths.backups.iterdir()
    assert str(backup) in said
    assert titles(backup) == ["History"]


def test_nuke_keeps_only_the_worktrees_that_hold_work(box):
    box.run("pdx", "init")
    repo, busy, idle = box.repo(), box.paths.worktrees / "busy", box.paths.worktrees / "idle"
    for worktree in (busy, idle):
        box.git(repo, "worktree", "add", "-b", f"pdx/{worktree.name}", worktree)
    (busy / "draft.txt").write_text("Unsaved.")
    assert f"holds work: {busy}" in box.run("pdx", "init", "--nuke").stdout
    assert (busy / "draft.txt").exists()
    assert not idle.exists()
    assert str(idle) not in box.git(repo, "worktree", "list")


def test_a_damaged_database_is_kept_byte_for_byte(box):
    box.run("pdx", "init")
    box.paths.database.write_bytes(b"junk" * 2048)
    assert json.loads(box.run("pdx", "init", "--clean", "--json").stdout)["ok"]
    assert [file.read_bytes() for file in box.paths.backups.glob("*.sqlite")] == [b"junk" * 2048]
    assert titles(box.paths.database) == []


def test_a_reset_is_refused_while_the_box_is_open_or_an_agent_lives(used):
    assert "conflict" in used.error("pdx", "init", "--clean", "--nuke")["message"]
    lock = locks.try_lock(used.paths.lock)
    assert "box is open" in used.error("pdx", "init", "--nuke")["message"]
    os.close(lock)

    for mode, host in hosts(used.paths, used.env).items():
        run_id = f"run_{mode}"
        host.start(Program(run_id, "pdx--agent", ["sleep", "600"], used.root, used.env, 1000))
        assert run_id in used.error("pdx", "init", "--clean")["message"]
        assert host.stop(run_id, 0)
    assert titles(used.paths.database) == ["History"]


@pytest.mark.parametrize(
    ("folder", "file", "flags"),
    [
        ("home", "pithos.sqlite", ["--nuke"]),
        ("home", "notes.txt", []),
        ("documents", "notes.txt", ["--nuke"]),
        ("experiments", "runs/results.csv", ["--clean"]),
        ("project", "AGENTS.md", []),
        ("site", "templates/index.html", []),
    ],
)
def test_a_directory_named_by_mistake_is_left_alone(box, folder, file, flags):
    place = box.root / folder
    (place / file).parent.mkdir(parents=True, exist_ok=True)
    (place / file).write_text("Mine.")
    before = files_under(place)
    assert "--data-dir" in box.error("pdx", "init", "--data-dir", place, *flags)["message"]
    assert files_under(place) == before


def test_a_user_dir_that_is_a_worktree_scope_stays_one(box):
    cli, user = InProcess(box), box.paths.user
    cli.run("pdx", "init")
    cli.run("pithos", "scope", "archive", f"repo:{user}")
    cli.run("pithos", "scope", "upsert", "--kind=worktree", "--path", user, "--parent-repo=.")
    cli.run("pdx", "init")
    listed = cli.json("pithos", "scope", "list")["scopes"]
    assert [scope["kind"] for scope in listed] == ["global", "worktree"]
