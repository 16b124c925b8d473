"""The way back for a clone's commits, and what becomes of work that only the clone has."""

import os
import shutil
from dataclasses import replace

import pytest

from pdx.daemon import reset
from pdx.domain.errors import Invalid
from pdx.store.records import runs
from pdx.supervisor.confined import launching
from pdx.workspace import git, worktrees
from pdx.workspace.clones import bundles
from tests.support.repos.clones import Lent

pytestmark = [pytest.mark.sandbox, pytest.mark.slow]


def test_only_its_own_branch_moves_and_uncommitted_files_stay(lent, driver):
    before = lent.refs()
    lent.sh("for n in $(seq 120); do echo $n > $n.txt; done; git add .; git commit -qm Many")
    tip = lent.commit("a.txt")
    lent.sh("git branch -f main; git tag v9; git branch pdx/other; git replace HEAD~ HEAD~2")
    lent.sh("git replace -d $(git replace -l); echo edit > 1.txt; echo new > new.txt")

    lent.bring_back()
    lent.bring_back()

    assert lent.refs() == before | {f"refs/heads/{lent.branch}": tip}
    assert git.uncommitted(lent.path) == ["1.txt", "new.txt"]
    driver.git("fsck", "--strict")


def test_the_end_of_a_run_brings_its_commits_back_without_waiting_for_the_sweep(lent, driver):
    tip = lent.commit("a.txt")
    with driver.store.read() as tx:
        run = replace(runs.get(tx, lent.run_id), cwd=str(lent.path))

    launching.after(lent.box, run)

    assert lent.tip() == tip


def test_it_follows_an_amend_a_reset_and_a_branch_that_carries_on(lent):
    base = lent.tip()
    lent.commit("a.txt")
    for script in ("", "git commit -q --amend -m Other", f"git reset -q --hard {base}"):
        lent.sh(script)
        lent.bring_back(is_finished=True)
        assert lent.tip() == lent.sh("git rev-parse HEAD")
    lent.sh("git switch -qc mine")
    tip = lent.commit("b.txt")
    lent.bring_back(is_finished=True)
    assert (lent.tip(), git.uncommitted(lent.path)) == (tip, [])


def test_completion_is_refused_in_a_rebase_and_off_the_branch(lent):
    tip = lent.commit("a.txt")
    lent.attempt("git rebase --exec false HEAD~")
    with pytest.raises(Invalid, match="rebase is under way"):
        lent.complete()
    lent.sh("git rebase --abort; git switch -qc apart HEAD~")
    with pytest.raises(Invalid, match=f"git switch {lent.branch}"):
        lent.complete()
    lent.bring_back()
    assert lent.tip() == tip


def test_a_branch_that_moved_outside_meanwhile_loses_nothing(lent, driver):
    lent.commit("a.txt")
    driver.commit(lent.path, {"by-hand.txt": "h\n"})
    theirs = lent.tip()

    with pytest.raises(Invalid, match=f"git merge {theirs}"):
        lent.complete()
    lent.launch()
    assert lent.tip() == theirs

    lent.sh(f"rm by-hand.txt; git merge -q --no-edit {theirs}")
    lent.complete()
    assert driver.git("ls-tree", "--name-only", lent.branch, "a.txt", "by-hand.txt").split() == [
        "a.txt",
        "by-hand.txt",
    ]


def test_its_commits_stay_its_own_though_the_person_has_tried_them_on_trunk(lent, driver):
    lent.commit("a.txt")
    lent.commit("b.txt")
    lent.complete()
    driver.git("merge", "-q", lent.branch)
    driver.git("reset", "-q", "--hard", "HEAD~2")

    assert driver.land(lent.queued.land).status == "done"
    assert driver.git("ls-files", "a.txt", "b.txt").split() == ["a.txt", "b.txt"]


def test_commits_over_the_limit_stay_in_the_clone_until_it_is_raised(driver):
    driver.configure({"limits": {"bundle_bytes": 10_000}})
    lent = Lent(driver)
    base = lent.tip()
    lent.sh("head -c 50000 /dev/urandom > big; git add big; git commit -qm Big")

    with pytest.raises(Invalid, match=r"10,000 bytes.*limits\.bundle_bytes"):
        lent.complete()
    driver.complete(lent.queued.task, lent.run_id)
    driver.cancel(lent.queued.land)
    assert "still in the sandbox" in driver.sweep()[0]
    assert lent.tip() == base

    driver.configure()
    assert driver.sweep() == ["1 commit has not landed"]


def test_a_malformed_object_is_refused_and_leaves_nothing_in_the_repo(lent, driver):
    before = lent.refs(), sorted((lent.repo / ".git/objects").rglob("*"))
    lent.sh(r"""
        tree=$(printf '100644 blob %s\t.git\n' $(echo x | git hash-object -w --stdin) | git mktree)
        git update-ref HEAD $(git commit-tree -p HEAD -m Bad $tree)
    """)
    with pytest.raises(Invalid, match=r"refused.*\.git"):
        lent.bring_back()
    assert (lent.refs(), sorted((lent.repo / ".git/objects").rglob("*"))) == before


@pytest.mark.parametrize("kind", ["link", "fifo", "noise", "cut short", "another commit"])
def test_a_bundle_that_is_not_what_it_should_be(driver, box, kind):
    other = box.root / "other"
    driver.git("clone", "-q", ".", other)
    driver.commit(other, {"a.txt": "a\n"})
    good, bundle = box.root / "good", box.root / "out/bundle"
    box.git(other, "bundle", "create", good, "HEAD", "^HEAD~")
    bundle.parent.mkdir()
    if kind == "link":
        bundle.symlink_to(good)
    elif kind == "fifo":
        os.mkfifo(bundle)
    else:
        whole = good.read_bytes()
        bundle.write_bytes({"noise": b"\xff" * 9000, "cut short": whole[:-30]}.get(kind, whole))
    if kind == "another commit":
        driver.commit(other, {"b.txt": "b\n"})
    with pytest.raises(Invalid, match="refused"):
        bundles.take(driver.repo / ".git", bundle, [box.git(other, "rev-parse", "HEAD")], 10**6)


def test_stashes_and_side_branches_keep_the_worktree_and_removal_saves_them(lent, driver):
    lent.commit("a.txt")
    lent.sh("for n in 1 2; do echo stash $n > a.txt; git stash -q; done; git switch -qc side")
    lent.commit("side.txt")
    lent.sh(f"git switch -q {lent.branch}; git branch nothing-new")
    lent.complete()
    assert driver.land(lent.queued.land).status == "done"

    [reason] = driver.sweep()
    assert "only its clone has side, stash@{0}, stash@{1};" in reason
    assert worktrees.with_unlanded_work(lent.box.paths) == [lent.path]

    worktrees.remove(driver.store, driver.config, lent.worktree)
    saved = worktrees.saved_branches(lent.worktree)
    assert {driver.git("show", f"{each}:a.txt") for each in saved} == {"text", "stash 1", "stash 2"}
    assert not lent.loan.home.exists()


@pytest.mark.parametrize("then", ["list", "prune"])
def test_a_worktree_that_is_deleted_is_made_again_with_the_clones_commits(lent, driver, then):
    tip = lent.commit("a.txt")
    shutil.rmtree(lent.path)
    driver.git("worktree", then)

    assert driver.check(lent.queued.task).reason == "missing_directory"
    assert driver.check(lent.queued.task) is None
    lent.launch()
    assert lent.sh("git rev-parse HEAD; git status --short") == tip


def test_a_nuke_spares_the_clone_of_a_worktree_that_it_keeps(lent, box):
    lent.sh("echo stashed > README.md; git stash -q")
    lent.complete()
    lent.driver.store.close()

    reset.reset(lent.driver.config, nuke=True, say=print)

    assert not box.paths.database.exists()
    assert "+stashed" in lent.sh("git stash show -p")


def test_a_lending_that_was_cut_short_is_no_obstacle(lent):
    shutil.rmtree(lent.loan.home)
    assert git.uncommitted(lent.path) == []
    lent.launch()
    tip = lent.commit("a.txt")
    lent.complete()
    assert lent.tip() == tip


def test_a_clone_that_its_run_has_wrecked_says_how_to_go_on(lent):
    lent.sh("echo kept > loose.txt; rm $(git rev-parse --git-dir)/HEAD")
    with pytest.raises(Invalid, match=f"delete {lent.loan.private}"):
        lent.launch()
    shutil.rmtree(lent.loan.private)
    lent.launch()
    assert lent.sh("git status --short") == "?? loose.txt"


def test_the_box_moves_the_files_between_runs_unless_an_edit_is_in_the_way(lent, driver):
    first = lent.commit("a.txt", "one")
    second = lent.commit("a.txt", "two")
    lent.bring_back()

    assert git.reset_keep(lent.path, first).status == 0
    lent.launch()
    assert lent.sh("git rev-parse HEAD; git status --short; cat a.txt") == f"{first}\none"

    lent.sh("echo edit > a.txt")
    assert git.reset_keep(lent.path, second).status != 0
    assert (lent.tip(), (lent.path / "a.txt").read_text()) == (first, "edit\n")
