"""The person's checkout is theirs, whatever they do in it and whenever."""

import os
import subprocess
import sys
from contextlib import contextmanager

import pytest

from pdx.workspace.local_trunk import index, moving, obstacles


def state(bench, place=None):
    """All that the person can see of a checkout."""
    place = place or bench.repo
    files = {
        str(file.relative_to(place)): file.read_bytes()
        for file in place.rglob("*")
        if file.is_file() and ".git" not in file.relative_to(place).parts
    }
    views = (["status", "--porcelain"], ["for-each-ref", "refs/heads"], ["stash", "list"])
    return files, [bench.box.git(place, *view) for view in views]


@contextmanager
def paused_in(bench, *command):
    """The person's git command, stopped wherever it runs $PAUSE, until the block ends."""
    box = bench.box
    reached, go = box.root / "reached", box.root / "go"
    pause = f"touch {reached}; until test -e {go}; do sleep 0.02; done"
    env = box.env | {"PAUSE": pause, "GIT_EDITOR": 'eval "$PAUSE"; echo Mine >'}
    with subprocess.Popen(["git", *command], cwd=bench.repo, env=env) as process:
        try:
            box.wait(reached.exists)
            yield
        finally:
            go.touch()
    assert process.returncode == 0


def waits_unchanged(bench, lands, title):
    before = state(bench)
    bench.drain()
    bench.review()
    assert not any(bench.task(land).claimable or bench.task(land).attempts for land in lands)
    [wait] = bench.waits()
    assert title in wait.title
    assert state(bench) == before
    assert bench.box.alerts() == []
    return wait


def all_go_on(bench, lands):
    bench.review()
    bench.drain()
    assert bench.statuses(*lands) == ["done"] * len(lands)
    assert bench.waits() == bench.box.alerts() == []


def test_a_slow_switch_moves_no_other_branch(bench, monkeypatch):
    """Scenario A6."""
    bench.git("switch", "-c", "release")
    bench.commit(bench.repo, {"x.slow": "x"})
    bench.git("switch", "main")
    land, release = bench.finished(), bench.git("rev-parse", "release")
    (bench.repo / ".git/info/attributes").write_text("*.slow filter=slow\n")
    bench.git("config", "filter.slow.smudge", 'eval "$PAUSE"; cat')
    with paused_in(bench, "switch", "release"):
        waits_unchanged(bench, [land], "`git switch` is running")
    all_go_on(bench, [land])
    assert bench.git("rev-parse", "release") == release
    assert bench.git("show", "main:a.txt") == "a"
    assert bench.git("status", "--porcelain", "--branch") == "## release"


@pytest.mark.parametrize(("start", "end"), [("main", "release"), ("release", "main")])
def test_nor_does_a_switch_between_her_look_and_her_lock(bench, monkeypatch, start, end):
    bench.git("branch", "release")
    bench.git("switch", start)
    land, release, take = bench.finished(), bench.git("rev-parse", "release"), moving._take_lock

    def late(*args):
        monkeypatch.setattr(moving, "_take_lock", take)
        bench.git("switch", end)
        take(*args)

    monkeypatch.setattr(moving, "_take_lock", late)
    assert bench.land(land).status == "done"
    assert bench.git("rev-parse", "release") == release
    assert bench.git("status", "--porcelain", "--branch") == f"## {end}"
    assert (bench.repo / "a.txt").exists() == (end == "main")


def test_no_switch_can_begin_while_the_files_are_written(bench, box):
    bench.git("branch", "release")
    land = bench.finished(files={"x.slow": "x"})
    (bench.repo / ".git/info/attributes").write_text("*.slow filter=slow\n")
    switch = f"env -u GIT_INDEX_FILE git switch release 2> {box.root}/said"
    bench.git("config", "filter.slow.smudge", f"test -d .git && {switch}; cat")
    assert bench.land(land).status == "done"
    assert "index.lock" in (box.root / "said").read_text()
    assert bench.git("status", "--porcelain", "--branch") == "## main"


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
def test_a_kill_at_any_step_leaves_the_checkout_wholly_old_or_new(bench, box, step):
    """Scenario A7."""
    bench.commit(bench.repo, {"changed": "old", "gone": "old", "z-changed": "old", "swap": "file"})
    bench.git("switch", "-c", "next")
    script = "git rm -q gone swap; mkdir new swap; touch new/a swap/b m.slow; git add ."
    box.run("sh", "-ec", script, cwd=bench.repo)
    bench.commit(bench.repo, {"changed": "new", "z-changed": "new"})
    bench.git("switch", "main")
    box.run("sh", "-ec", "echo s > staged; git add staged; echo u >> README.md", cwd=bench.repo)
    (bench.repo / ".git/info/attributes").write_text("*.slow filter=kill\n")
    if step == "filter":
        bench.git("config", "filter.kill.smudge", 'test -z "$MOVER" || kill -9 $MOVER $PPID; cat')
    before, move = state(bench), [bench.git("rev-parse", name) for name in ("main", "next")]
    box.run(sys.executable, "-c", KILLED_AT, bench.repo, *move, step, check=False)
    assert (bench.repo / ".git/index.lock").exists()

    moving.recover(box.paths)

    if step == "_move_ref":
        assert bench.git("rev-parse", "main") == move[1]
        assert bench.git("status", "--porcelain") == before[1][0]
    else:
        assert state(bench) == before
        assert not (bench.repo / "new").exists()
    assert not [file.name for file in (bench.repo / ".git").glob("index.*")]


def test_putting_files_back_keeps_an_edit_that_was_made_since(bench):
    bench.commit(bench.repo, {"one": "old", "two": "old"})
    bench.commit(bench.repo, {"one": "new", "two": "new"})
    bench.git("reset", "-q", "HEAD^")
    (bench.repo / "two").write_text("mine")
    git_dir = bench.repo / ".git"
    index.put_back(bench.repo, git_dir, git_dir / "draft", "HEAD", "ORIG_HEAD")
    assert [(bench.repo / name).read_text() for name in ("one", "two")] == ["old", "mine"]


def test_a_filter_that_fails_leaves_the_checkout_as_it_was(bench):
    land = bench.finished(files={"a.txt": "a", "z.bad": "z"})
    (bench.repo / ".git/info/attributes").write_text("*.bad filter=bad\n")
    bench.git("config", "filter.bad.required", "true")
    bench.git("config", "filter.bad.clean", "cat")
    bench.git("config", "filter.bad.smudge", "test ! -d .git && cat")
    before = state(bench)
    assert bench.land(land).status == "queued"
    assert state(bench) == before
    assert "cannot write the new files" in bench.waits()[0].title


@pytest.mark.parametrize("flags", [["-a"], [], ["--amend"]])
def test_landings_wait_while_a_commit_message_is_being_written(bench, checked, flags):
    """Scenario A8."""
    bench.configure(check=checked)
    lands = [bench.finished(name, {name: name}) for name in "ab"]
    (bench.repo / "README.md").write_text("Edited.\n")
    bench.git("add", "README.md")
    with paused_in(bench, "commit", "-q", *flags):
        waits_unchanged(bench, lands, "`git commit` is running")
        assert checked.commits() == []
    all_go_on(bench, lands)
    assert bench.git("log", "-1", "--format=%s", "main~2") == "Mine"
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
def test_one_item_names_the_cause_and_its_command_ends_it(bench, box, script, title):
    """Scenario A8."""
    for name in "12":
        bench.commit(bench.repo, {name: name})
    bench.git("branch", "other", bench.git("commit-tree", "-p", "main", "-m", "O", "main^{tree}"))
    lands = [bench.finished(name, {name: name}) for name in "ab"]
    box.run("sh", "-c", script, cwd=bench.repo, check=False)
    wait = waits_unchanged(bench, lands, title)
    while box.run("sh", "-c", wait.command, env={"GIT_EDITOR": "true"}, check=False).returncode:
        assert "rebase" in script
    all_go_on(bench, lands)


@pytest.mark.parametrize("parallel", [1, 2])
def test_a_checked_landing_is_not_checked_again_after_a_wait(bench, box, checked, parallel):
    lock = bench.repo / ".git/index.lock"
    # The lock appears during the first check, which ends after the second.
    alone = f"$(ls {box.paths.data}/landing/*/ | grep -c merge-) = 1"
    all_ran = f"$(wc -l < {box.root}/checked.log) = {parallel}"
    second = f"until test {alone} -a {all_ran}; do sleep 0.02; done"
    script = f"{checked[2]}; test -e b || {{ {second}; touch {lock}; }}"
    bench.configure(check=["sh", "-c", script], check_seconds=60, parallel=parallel)
    lands = [bench.finished(name, {name: name}) for name in "ab"]
    waits_unchanged(bench, lands, "index.lock is taken")
    lock.unlink()
    all_go_on(bench, lands)
    assert len(checked.commits()) == 2
    assert all(bench.result(land)["checked"] for land in lands)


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
def test_a_file_in_the_way_delays_only_the_landing_that_needs_it(bench, box, script):
    land = bench.finished(files={"a.txt": "a", "README.md": "new"})
    (path := bench.worktree_of(land).path / "dir").mkdir()
    bench.commit(path, {"b.txt": "b"})
    box.run("sh", "-ec", script, cwd=bench.repo)
    waits_unchanged(bench, [land], "are in the way")
    assert bench.land(bench.finished("Other", {"other": "o"})).status == "done"
    bench.review()
    bench.drain()
    box.run("sh", "-c", bench.waits()[0].command)
    all_go_on(bench, [land])
    assert "mine" in bench.git("stash", "show", "-p", "--include-untracked")


def test_an_edit_that_git_was_told_to_overlook_is_not_overwritten(bench):
    land = bench.finished(files={"README.md": "new"})
    bench.git("update-index", "--assume-unchanged", "README.md")
    (bench.repo / "README.md").write_text("mine")
    assert "README.md" in waits_unchanged(bench, [land], "cannot be updated").detail


def test_a_file_and_a_folder_can_swap_places(bench, box):
    (bench.repo / "folder").mkdir()
    bench.commit(bench.repo, {"file": "f", "folder/x": "x"})
    land = bench.finished()
    script = "git rm -r file folder; mkdir file; touch file/x folder; git add .; git commit -m Swap"
    box.run("sh", "-ec", script, cwd=bench.worktree_of(land).path)
    assert bench.land(land).status == "done"
    assert bench.git("status", "--porcelain") == ""


@pytest.mark.parametrize("bare", [".bare", ".git"])
def test_a_bare_repo_lands_through_the_checkout_that_has_trunk(bench, box, bare):
    """Scenario A9."""
    root = box.root / "project"
    box.git(box.root, "clone", "-q", "--bare", bench.repo, root / bare)
    if bare != ".git":
        (root / ".git").write_text(f"gitdir: {bare}\n")
    box.git(root, "worktree", "add", "main", "main")
    box.git(root, "worktree", "add", "wip")
    bench.repo = root
    bench.configure(check=["test", "-e", "a.txt"])
    assert bench.land(bench.finished()).status == "done"
    assert (root / "main/a.txt").exists()
    assert [box.git(root / name, "status", "--porcelain") for name in ("main", "wip")] == ["", ""]
    assert bench.sweep() == []


def test_a_reader_in_the_checkout_is_no_obstacle(bench, box):
    argv = ["git", "cat-file", "--batch"]
    with subprocess.Popen(argv, cwd=bench.repo, stdin=subprocess.PIPE, env=os.environ) as reader:
        obstacles.require_idle("main", obstacles.concerned(box.paths, bench.repo, "main"))
        assert reader.poll() is None
