"""The floors of git, tmux and SQLite, as doctor and the commands apply them."""

import json
import os
import sys

import pytest

from pdx.doctor.programs import tools
from pdx.domain.errors import ProcessError
from pdx.workspace import git

OLD_SQLITE = "sqlite3.sqlite_version, sqlite3.sqlite_version_info = '3.31.1', (3, 31, 1)"
# SQLite then refuses the function, as a build without it does.
WITHOUT = """
def connect(*args, real=sqlite3.connect, **options):
    db = real(*args, **options)
    db.set_authorizer(lambda action, _, name, *rest: int(str(name).startswith({!r})))
    return db
sqlite3.connect = connect
"""


def script(folder, name, body):
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(f"#!/bin/sh\n{body}\n")
    (folder / name).chmod(0o755)
    return folder


def checked(tmp_path, name, said):
    script(tmp_path, name, f"echo 'libtinfo 1.0: a warning' >&2; echo '{said}'")
    return next(check for check in tools({"PATH": str(tmp_path)}) if check.name == name)


@pytest.mark.parametrize(
    ("said", "shown", "status"),
    [
        ("git version 2.31.0", "git 2.31.0", "ok"),
        ("git version 2.30.9", "git 2.30.9", "fail"),
        ("git version 2.9.5", "git 2.9.5", "fail"),
        ("git version 3.0.0", "git 3.0.0", "ok"),
        ("git version 2.39.5 (Apple Git-154)", "git 2.39.5", "ok"),
        ("git version 2.24.3 (Apple Git-128)", "git 2.24.3", "fail"),
        ("git version 2.50.0.rc1.12.gabcdef", "git 2.50.0.rc1.12.gabcdef", "ok"),
        ("wrapper 1.2\ngit version 2.34.1\nhub version 2.14.2", "git 2.34.1", "ok"),
        ("a wrapper, 1.2", "git of unknown version", "ok"),
        ("tmux 3.1", "tmux 3.1", "ok"),
        ("tmux 3.2a", "tmux 3.2a", "ok"),
        ("tmux 3.10", "tmux 3.10", "ok"),
        ("tmux 3.4-rc", "tmux 3.4-rc", "ok"),
        ("tmux 2.9a", "tmux 2.9a", "fail"),
        ("tmux next-3.6", "tmux next-3.6", "ok"),
        ("tmux next-3.1", "tmux next-3.1", "fail"),
        ("tmux master", "tmux master", "ok"),
        ("tmux openbsd-7.4", "tmux openbsd-7.4", "ok"),
    ],
)
def test_each_way_of_giving_a_version_is_read(tmp_path, said, shown, status):
    check = checked(tmp_path, shown.split()[0], said)
    assert check.status == status
    assert check.detail.startswith(f"{shown} at {tmp_path}/")


@pytest.mark.parametrize(("platform", "cure"), [("darwin", "brew install"), ("linux", "conda")])
def test_the_cure_fits_the_system(tmp_path, monkeypatch, platform, cure):
    monkeypatch.setattr(sys, "platform", platform)
    assert cure in checked(tmp_path, "git", "git version 2.25.1").fix


@pytest.mark.parametrize(("version", "says"), [("2.25.1", "2.31 or later"), ("2.40.0", "usage")])
def test_a_flag_that_git_does_not_know_is_put_down_to_its_age(tmp_path, monkeypatch, version, says):
    body = f'test "$1" = --version && echo git version {version} || {{ echo usage; exit 129; }}'
    monkeypatch.setenv("PATH", str(script(tmp_path, "git", body)), prepend=os.pathsep)
    with pytest.raises(ProcessError, match=says):
        git.run(tmp_path, "fetch", "--no-write-fetch-head")


@pytest.mark.parametrize(
    ("change", "says"),
    [
        (OLD_SQLITE, "SQLite 3.34 or later"),
        (WITHOUT.format("fts5"), "built without FTS5"),
        (WITHOUT.format("json"), "built without JSON"),
    ],
    ids=["old", "no FTS5", "no JSON"],
)
def test_an_unfit_sqlite_is_named_by_doctor_and_by_any_command(box, change, says):
    (box.root / "sitecustomize.py").write_text(f"import sqlite3\n{change}\n")
    env = {"PYTHONPATH": box.root}

    report = json.loads(box.run("pdx", "doctor", "--json", env=env, check=False).stdout)
    [check] = [check for check in report["checks"] if check["name"] == "sqlite"]
    assert check["status"] == "fail"
    assert says in check["detail"]
    refusal = f"{check['detail']} {check['fix']}"
    assert box.error("pdx", "init", env=env)["message"] == refusal
    assert not box.paths.database.exists()

    box.add("A task")
    before = box.paths.database.read_bytes()
    assert box.error("pdx", "status", env=env)["message"] == refusal
    assert box.paths.database.read_bytes() == before
