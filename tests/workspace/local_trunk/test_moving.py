"""The person's checkout is theirs, whatever they do in it and whenever."""

import os
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import pytest

from pdx.workspace import git
from pdx.workspace.local_trunk import index, moving, obstacles


def state(driver, place=None):
    """All that the person can see of a checkout."""
    place = place or driver.repo
    files = {
        str(file.relative_to(place)): file.read_bytes()
        for file in place.rglob("*")
        if file.is_file() and ".git" not in file.relative_to(place).parts
    }
    views = (["status", "--porcelain"], ["for-each-ref", "refs/heads"], ["stash", "list"])
    return files, [driver.box.git(place, *view) for view in views]


@contextmanager
def paused_in(driver, *command):
    """The person's git command, stopped wherever it runs $PAUSE, until the block ends."""
    box = driver.box
    reached, go = box.root / "reached", box.root / "go"
    pause = f"touch {reached}; until test -e {go}; do sleep 0.02; done"
    env = box.env | {"PAUSE": pause, "GIT_EDITOR": 'eval "$PAUSE"; echo Mine >'}
    with subprocess.Popen(["git", *command], cwd=driver.repo, env=env) as process:
        try:
            box.wait(reached.exists)
            yield
        finally:
            go.touch()
    assert process.returncode == 0


def waits_unchanged(driver, lands, title):
    before = state(driver)
    driver.drain()
    driver.review()
    assert not any(driver.task(land).claimable or driver.task(land).attempts for land in lands)
    [wait] = driver.waits()
    assert title in wait.title
    assert state(driver) == before
    assert driver.box.alerts() == []
    return wait


def all_go_on(driver, lands):
    driver.review()
    driver.drain()
    assert driver.statuses(*lands) == ["done"] * len(lands)
    assert driver.waits() == driver.box.alerts() == []


def test_a_slow_switch_moves_no_other_branch(driver, monkeypatch):
    """Scenario A6."""
    driver.git("switch", "-c", "release")
    driver.commit(driver.repo, {"x.slow": "x"})
    driver.git("switch", "main")
    land, release = driver.finished(), driver.git("rev-parse", "release")
    (driver.repo / ".git/info/attributes").write_text("*.slow filter=slow\n")
    driver.git("config", "filter.slow.smudge", 'eval "$PAUSE"; cat')
    with paused_in(driver, "switch", "release"):
        waits_unchanged(driver, [land], "`git switch` is running")
    all_go_on(driver, [land])
    assert driver.git("rev-parse", "release") == release
    assert driver.git("show", "main:a.txt") == "a"
    assert driver.git("status", "--porcelain", "--branch") == "## release"


@pytest.mark.parametrize(("start", "end"), [("main", "release"), ("release", "main")])
def test_nor_does_a_switch_between_her_look_and_her_lock(driver, monkeypatch, start, end):
    driver.git("branch", "release")
    driver.git("switch", start)
    land, release, take = driver.finished(), driver.git("rev-parse", "release"), moving._take_lock

    def late(*args):
        monkeypatch.setattr(moving, "_take_lock", take)
        driver.git("switch", end)
        take(*args)

    monkeypatch.setattr(moving, "_take_lock", late)
    assert driver.land(land).status == "done"
    assert driver.git("rev-parse", "release") == release
    assert driver.git("status", "--porcelain", "--branch") == f"## {end}"
    assert (driver.repo / "a.txt").exists() == (end == "main")


@pytest.mark.parametrize("is_slow", [False, True])
def test_a_new_branch_that_needs_no_lock_gets_none_of_the_landing(
    driver, box, monkeypatch, is_slow
):
    land = driver.finished(files={"a.txt": "a", "README.md": "new"})
    before, base, move = state(driver)[0], driver.git("rev-parse", "main"), moving._move_ref
    # Once the branch is made, and before HEAD names it.
    hook = driver.repo / ".git/hooks/reference-transaction"
    hook.write_text('#!/bin/sh\nif [ "$1" = committed ]; then eval "$PAUSE"; fi\n')
    hook.chmod(0o755)

    with ExitStack() as switch:

        def move_beside_a_switch(*args):
            switch.enter_context(paused_in(driver, "switch", "-c", "wip"))
            if not is_slow:
                switch.close()
            return move(*args)

        def look_then_let_it_end(checkout, look=obstacles.is_switching):
            found = look(checkout)
            switch.close()
            return found

        monkeypatch.setattr(moving, "_move_ref", move_beside_a_switch)
        monkeypatch.setattr(obstacles, "is_switching", look_then_let_it_end)
        assert driver.land(land).status == "done"

    assert driver.git("status", "--porcelain", "--branch") == "## wip"
    assert (driver.git("rev-parse", "wip"), state(driver)[0]) == (base, before)
    assert driver.git("show", "main:a.txt") == "a"


def test_no_switch_can_begin_while_the_files_are_written(driver, box):
    driver.git("branch", "release")
    land = driver.finished(files={"x.slow": "x"})
    (driver.repo / ".git/info/attributes").write_text("*.slow filter=slow\n")
    switch = f"env -u GIT_INDEX_FILE git switch release 2> {box.root}/said"
    driver.git("config", "filter.slow.smudge", f"test -d .git && {switch}; cat")
    assert driver.land(land).status == "done"
    assert "index.lock" in (box.root / "said").read_text()
    assert driver.git("status", "--porcelain", "--branch") == "## main"


KILLED_AT = """
import os, signal, sys
from pathlib import Path
from pdx.workspace.local_trunk import moving
repo, base, new, step = sys.argv[1:]
os.environ["MOVER"] = str(os.getpid())
if step != "filter":
    real = getattr(moving, step)
    def then_die(*args):
        real(*args)
        os.kill(os.getpid(), signal.SIGKILL)
    setattr(moving, step, then_die)
moving.advance(Path(repo), "main", base, new)
"""


@pytest.mark.parametrize("step", ["_take_lock", "filter", "_write_files", "_move_ref"])
def test_a_kill_at_any_step_leaves_the_checkout_wholly_old_or_new(driver, box, step):
    """Scenario A7."""
    driver.commit(
        driver.repo, {"changed": "old", "gone": "old", "z-changed": "old", "swap": "file"}
    )
    driver.git("switch", "-c", "next")
    script = "git rm -q gone swap; mkdir new swap; touch new/a swap/b m.slow; git add ."
    box.run("sh", "-ec", script, cwd=driver.repo)
    driver.commit(driver.repo, {"changed": "new", "z-changed": "new"})
    driver.git("switch", "main")
    box.run("sh", "-ec", "echo s > staged; git add staged; echo u >> README.md", cwd=driver.repo)
    (driver.repo / ".git/info/attributes").write_text("*.slow filter=kill\n")
    if step == "filter":
        driver.git("config", "filter.kill.smudge", 'test -z "$MOVER" || kill -9 $MOVER $PPID; cat')
    before, move = state(driver), [driver.git("rev-parse", name) for name in ("main", "next")]
    box.run(sys.executable, "-c", KILLED_AT, driver.repo, *move, step, check=False)
    assert (driver.repo / ".git/index.lock").exists()

    moving.recover(box.paths)

    if step == "_move_ref":
        assert driver.git("rev-parse", "main") == move[1]
        assert driver.git("status", "--porcelain") == before[1][0]
    else:
        assert state(driver) == before
        assert not (driver.repo / "new").exists()
    assert not [file.name for file in (driver.repo / ".git").glob("index.*")]


def test_putting_files_back_keeps_an_edit_that_was_made_since(driver):
    driver.commit(driver.repo, {"one": "old", "two": "old"})
    driver.commit(driver.repo, {"one": "new", "two": "new"})
    driver.git("reset", "-q", "HEAD^")
    (driver.repo / "two").write_text("mine")
    git_dir = driver.repo / ".git"
    index.put_back(driver.repo, git_dir, git_dir / "draft", "HEAD", "ORIG_HEAD")
    assert [(driver.repo / name).read_text() for name in ("one", "two")] == ["old", "mine"]


def test_a_filter_that_fails_leaves_the_checkout_as_it_was(driver):
    land = driver.finished(files={"a.txt": "a", "z.bad": "z"})
    (driver.repo / ".git/info/attributes").write_text("*.bad filter=bad\n")
    driver.git("config", "filter.bad.required", "true")
    driver.git("config", "filter.bad.clean", "cat")
    driver.git("config", "filter.bad.smudge", "test ! -d .git && cat")
    before = state(driver)
    assert driver.land(land).status == "queued"
    assert state(driver) == before
    assert "cannot write the new files" in driver.waits()[0].title


@pytest.mark.parametrize("flags", [["-a"], [], ["--amend"]])
def test_landings_wait_while_a_commit_message_is_being_written(driver, checked, flags):
    """Scenario A8."""
    driver.configure(check=checked)
    lands = [driver.finished(name, {name: name}) for name in "ab"]
    (driver.repo / "README.md").write_text("Edited.\n")
    driver.git("add", "README.md")
    with paused_in(driver, "commit", "-q", *flags):
        waits_unchanged(driver, lands, "`git commit` is running")
        assert checked.commits() == []
    all_go_on(driver, lands)
    assert driver.git("log", "-1", "--format=%s", "main~2") == "Mine"
    assert len(checked.commits()) == 2


@pytest.mark.parametrize(
    ("script", "title"),
    [
        ("git rebase --exec false --root", "A rebase is under way"),
        ("git merge --no-ff --no-commit other", "A merge is under way"),
        ("git bisect start main main~2", "A bisect is under way"),
        ("touch .git/index.lock", "index.lock is taken"),
        ("touch .git/refs/heads/main.lock", "main.lock is taken"),
        ("git worktree add --force ../twin main", "is checked out in both"),
    ],
)
def test_one_item_names_the_cause_and_its_command_ends_it(driver, box, script, title):
    """Scenario A8."""
    for name in "12":
        driver.commit(driver.repo, {name: name})
    driver.git("branch", "other", driver.git("commit-tree", "-p", "main", "-m", "O", "main^{tree}"))
    lands = [driver.finished(name, {name: name}) for name in "ab"]
    box.run("sh", "-c", script, cwd=driver.repo, check=False)
    wait = waits_unchanged(driver, lands, title)
    while box.run("sh", "-c", wait.command, env={"GIT_EDITOR": "true"}, check=False).returncode:
        assert "rebase" in script
    all_go_on(driver, lands)


@pytest.mark.parametrize("parallel", [1, 2])
def test_a_checked_landing_is_not_checked_again_after_a_wait(driver, box, checked, parallel):
    lock = driver.repo / ".git/index.lock"
    # The lock appears during the first check, which ends after the second.
    alone = f"$(ls {box.paths.data}/landing/*/ | grep -c merge-) = 1"
    all_ran = f"$(wc -l < {box.root}/checked.log) = {parallel}"
    second = f"until test {alone} -a {all_ran}; do sleep 0.02; done"
    script = f"{checked[2]}; test -e b || {{ {second}; touch {lock}; }}"
    driver.configure(check=["sh", "-c", script], check_seconds=60, parallel=parallel)
    lands = [driver.finished(name, {name: name}) for name in "ab"]
    waits_unchanged(driver, lands, "index.lock is taken")
    lock.unlink()
    all_go_on(driver, lands)
    assert len(checked.commits()) == 2
    assert all(driver.result(land)["checked"] for land in lands)


@pytest.mark.parametrize(
    "script",
    [
        "echo mine > a.txt",
        "echo mine > a.txt; echo a.txt > .git/info/exclude",
        "echo mine > a.txt; git add a.txt",
        "mkdir a.txt; echo mine > a.txt/x; echo a.txt > .git/info/exclude",
        "echo mine > dir; echo dir > .git/info/exclude",
        "echo mine >> README.md",
    ],
)
def test_a_file_in_the_way_delays_only_the_landing_that_needs_it(driver, box, script):
    land = driver.finished(files={"a.txt": "a", "README.md": "new"})
    (path := driver.worktree_of(land).path / "dir").mkdir()
    driver.commit(path, {"b.txt": "b"})
    box.run("sh", "-ec", script, cwd=driver.repo)
    waits_unchanged(driver, [land], "are in the way")
    assert driver.land(driver.finished("Other", {"other": "o"})).status == "done"
    driver.review()
    driver.drain()
    box.run("sh", "-c", driver.waits()[0].command)
    all_go_on(driver, [land])
    assert "mine" in driver.git("log", "-p", "-m", "stash")


def test_an_edit_that_git_was_told_to_overlook_is_not_overwritten(driver):
    land = driver.finished(files={"README.md": "new"})
    driver.git("update-index", "--assume-unchanged", "README.md")
    (driver.repo / "README.md").write_text("mine")
    assert "README.md" in waits_unchanged(driver, [land], "git cannot update").detail


def test_a_file_and_a_folder_can_swap_places(driver, box):
    (driver.repo / "folder").mkdir()
    driver.commit(driver.repo, {"file": "f", "folder/x": "x"})
    land = driver.finished()
    script = "git rm -r file folder; mkdir file; touch file/x folder; git add .; git commit -m Swap"
    box.run("sh", "-ec", script, cwd=driver.worktree_of(land).path)
    assert driver.land(land).status == "done"
    assert driver.git("status", "--porcelain") == ""


@pytest.mark.parametrize("bare", [".bare", ".git"])
def test_a_bare_repo_lands_through_the_checkout_that_has_trunk(driver, box, bare):
    """Scenario A9."""
    root = box.root / "project"
    box.git(box.root, "clone", "-q", "--bare", driver.repo, root / bare)
    if bare != ".git":
        (root / ".git").write_text(f"gitdir: {bare}\n")
    box.git(root, "worktree", "add", "main", "main")
    box.git(root, "worktree", "add", "wip")
    driver.repo = root
    driver.configure(check=["test", "-e", "a.txt"])
    assert driver.land(driver.finished()).status == "done"
    assert (root / "main/a.txt").exists()
    assert [box.git(root / name, "status", "--porcelain") for name in ("main", "wip")] == ["", ""]
    assert driver.sweep() == []


def test_a_reader_in_the_checkout_is_no_obstacle(driver, box):
    argv = ["git", "cat-file", "--batch"]
    with subprocess.Popen(argv, cwd=driver.repo, stdin=subprocess.PIPE, env=os.environ) as reader:
        obstacles.require_idle("main", obstacles.concerned(box.paths, driver.repo, "main"))
        assert reader.poll() is None


def test_another_checkout_may_go_while_they_are_looked_at(driver, box, monkeypatch):
    driver.git("worktree", "add", "--detach", other := box.root / "other")
    listed = git.checkouts(driver.repo)
    # As `git worktree remove` leaves it for a moment.
    shutil.rmtree(driver.repo / ".git/worktrees/other")
    monkeypatch.setattr(git, "checkouts", lambda repo: listed)
    assert other in listed
    assert moving.obstacle(box.paths, driver.repo, "main") is None
