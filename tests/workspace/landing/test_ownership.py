"""Only the task's own commits land, whatever else its branch has picked up."""

import pytest

METHODS = ["merge", "squash", "rebase"]


def once(box, command):
    """A check that runs this the first time, once three checks have begun."""
    begun = box.root / "begun"
    wait = f"until test $(wc -l < {begun}) -ge 3; do sleep 0.05; done"
    return ["sh", "-c", f"echo >> {begun}; {wait}; if mkdir {box.root}/once; then {command}; fi"]


@pytest.mark.parametrize("method", ["merge", "squash"])
def test_a_check_made_ahead_does_not_bring_back_a_purged_commit(driver, box, team, method):
    clean = team.tip()
    team.push({"secret": "s"})
    purge = f"git --git-dir {team.origin} update-ref refs/heads/main {clean}"
    # Every check waits for the purge, so that the first cannot land before it.
    check = once(box, f"{purge}; touch {box.root}/purged")
    check[-1] += f"; until test -e {box.root}/purged; do sleep 0.05; done"
    driver.configure(push=True, check=check, parallel=3, method=method)
    for name in "abc":
        driver.finished(name, {name: name})
    driver.drain()
    assert team.files() == ["README.md", "a", "b", "c"]


@pytest.mark.parametrize("method", METHODS)
def test_a_revert_stands_though_the_branch_has_the_commit_and_a_private_one(
    driver, box, team, method
):
    driver.configure(push=True, method=method)
    driver.commit(driver.repo, {"private": "p"})
    team.push({"bad": "b"})
    land = driver.finished()
    box.git(driver.worktree_of(land).path, "merge", "--no-edit", "main")
    team.push({"bad": None})
    driver.land(land)
    assert team.files() == ["README.md", "a.txt"]


@pytest.mark.parametrize("method", ["squash", "rebase"])
def test_a_revert_stands_through_a_worktrees_second_landing(driver, box, team, method):
    driver.configure(push=True, method=method)
    land = driver.finished()
    team.push({"t": "t"})
    driver.land(land)
    path = driver.worktree_of(land).path
    team.push({"bad": "b"})
    driver.git("fetch")
    more = driver.finished("More", {"b": "b"}, path)
    box.git(path, "merge", "--no-edit", "origin/main")
    team.push({"bad": None})
    driver.land(more)
    assert team.files() == ["README.md", "a.txt", "b", "t"]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "script",
    [
        "git rebase main; git rebase origin/main",
        "git merge --no-edit main; touch b; git add b; git commit -m B; git rebase origin/main",
    ],
    ids=["under its commits", "among them"],
)
def test_a_rebased_copy_of_a_private_commit_stays_on_the_machine(driver, box, team, method, script):
    driver.configure(push=True, method=method)
    driver.commit(driver.repo, {"private": "p"})
    land = driver.finished()
    team.push({"t": "t"})
    driver.git("fetch")
    box.run("sh", "-ec", script, cwd=driver.worktree_of(land).path)
    driver.land(land)
    assert team.files() == ["README.md", "a.txt", *(["b"] if "touch" in script else []), "t"]
    assert team.git("log", "--format=%H", "main", "--", "private") == ""


def test_a_rebased_copy_of_a_dropped_commit_does_not_come_back(driver, box):
    driver.commit(driver.repo, {"dropped": "d"})
    land = driver.finished()
    driver.git("reset", "--hard", "HEAD^")
    driver.commit(driver.repo, {"other": "o"})
    box.git(driver.worktree_of(land).path, "rebase", "main")
    driver.land(land)
    assert driver.git("ls-files").split() == ["README.md", "a.txt", "other"]


def test_a_private_commit_on_top_of_work_that_was_tried_out_stays(driver, box, team):
    land = driver.finished()
    worktree = driver.worktree_of(land)
    driver.git("merge", worktree.branch)
    driver.commit(driver.repo, {"private": "p"})
    box.git(worktree.path, "merge", "--no-edit", "main")
    driver.land(land)
    assert team.files() == ["README.md", "a.txt"]


def test_a_branch_too_mixed_to_sort_gets_a_command_that_sorts_it(driver, box, team):
    driver.commit(driver.repo, {"README.md": "private\n"})
    team.push({"README.md": "theirs\n"})
    land = driver.finished()
    path = driver.worktree_of(land).path
    box.git(path, "merge", "--no-edit", "-X", "theirs", "main")
    assert driver.land(land).status == "failed"
    box.run("sh", "-c", box.alerts()[0]["body"].split("run `")[1].split("`")[0])
    assert driver.land(driver.replay(land)).status == "done"
    assert team.git("show", "main:README.md") == "theirs"
    assert team.files() == ["README.md", "a.txt"]


def test_work_that_was_tried_out_and_taken_off_again_has_not_landed(driver):
    driver.configure(method="rebase", check=["true"])
    land = driver.finished()
    (driver.repo / "a.txt").write_text("In the way.")
    assert driver.land(land).status == "queued"
    (driver.repo / "a.txt").unlink()
    driver.git("merge", driver.worktree_of(land).branch)
    driver.git("reset", "--hard", "HEAD^")
    driver.review()
    driver.drain()
    assert driver.git("ls-files").split() == ["README.md", "a.txt"]
