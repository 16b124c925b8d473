"""Landing in repos that are not one plain checkout."""

import pytest

from pdx.system import commands
from pdx.workspace import checkouts


def finished(driver, directory=None, files=None):
    queued = driver.add("Add a", directory, land=True)
    driver.do(queued.task, files or {"a.txt": "a\n"})
    return queued


def hook(driver, name, script):
    file = driver.repo / ".git/hooks" / name
    file.parent.mkdir(exist_ok=True)
    file.write_text(f"#!/bin/sh\n{script}\n")
    file.chmod(0o755)


@pytest.fixture
def with_submodule(driver, box):
    box.git(box.root, "config", "--global", "protocol.file.allow", "always")
    driver.git("submodule", "add", box.repo("library"), "lib")
    driver.git("commit", "-m", "Add lib")
    driver.configure(setup=["git", "submodule", "update", "--init"], check=["ls", "lib/README.md"])


def test_a_repo_with_a_submodule_lands_and_its_worktree_goes(driver, with_submodule):
    assert driver.land(finished(driver).land).status == "done"
    assert driver.sweep() == []


def test_a_submodule_commit_is_neither_landed_nor_removed_until_pushed(driver, box, with_submodule):
    queued = driver.add(land=True)
    run_id = driver.claim(queued.task)
    path = driver.worktree(queued.task).path
    driver.commit(path / "lib", {"b.txt": "b"})
    box.git(path, "commit", "-am", "Move lib")
    driver.complete(queued.task, run_id)
    assert driver.land(queued.land).status == "failed"
    assert "- lib\n\nPush those commits" in box.alerts()[0]["body"]
    assert driver.sweep() == ["it has submodule commits that are on no remote: lib"]
    box.git(path / "lib", "push", "origin", "HEAD:refs/heads/b")
    assert driver.land(driver.replay(queued.land)).status == "done"
    assert driver.sweep() == []


def test_a_repo_that_is_a_submodule_lands(driver, with_submodule):
    driver.configure()
    assert driver.land(finished(driver, driver.repo / "lib").land).status == "done"
    assert (driver.repo / "lib/a.txt").exists()


def test_a_checkout_whose_git_dir_is_elsewhere_lands(driver, box):
    driver.git("init", "--separate-git-dir", box.root / "elsewhere")
    assert driver.land(finished(driver).land).status == "done"
    assert (driver.repo / "a.txt").exists()


def test_the_repos_check_holds_for_work_queued_in_a_linked_worktree(driver, box):
    driver.git("worktree", "add", box.root / "wip")
    driver.configure(repos={str(driver.repo): {"check": ["test", "!", "-e", "a.txt"]}})
    assert driver.land(finished(driver, box.root / "wip").land).status == "failed"
    assert "The check failed" in box.alerts()[0]["body"]


def test_a_check_for_one_folder_of_a_repo_holds_for_work_queued_there(driver, box):
    (folder := driver.repo / "app").mkdir()
    driver.configure(repos={str(folder): {"check": ["test", "!", "-e", "a.txt"]}})
    assert driver.land(finished(driver, folder).land).status == "failed"
    assert "The check failed" in box.alerts()[0]["body"]


def test_a_hook_that_refuses_the_merge_is_quoted(driver, box):
    land = finished(driver).land
    hook(driver, "pre-merge-commit", "echo Not on a Friday; exit 1")
    assert driver.land(land).status == "failed"
    assert "Not on a Friday" in box.alerts()[0]["body"]


def test_a_hook_that_hangs_once_the_trunk_has_moved_fails_nothing(driver, monkeypatch):
    land = finished(driver).land
    hook(driver, "post-merge", "test -d .git && sleep 600")
    run = commands.run

    def until_hung(argv, **options):
        is_hook = any(word.endswith("post-merge") for word in argv if "/" in word)
        return run(argv, **options | ({"timeout": 0.2} if is_hook else {}))

    monkeypatch.setattr(commands, "run", until_hung)
    assert driver.land(land).status == "done"


def test_a_request_to_stop_cannot_leave_the_persons_checkout_half_updated(driver, box):
    land = finished(driver, files={"a.txt": "a\n", "b.slow": "b\n"}).land
    (driver.repo / ".git/info/attributes").write_text("*.slow filter=stop\n")
    # Signals the git that runs it, between the two files, and only in the person's checkout.
    driver.git("config", "filter.stop.smudge", "test -d .git && kill -TERM $PPID; cat")
    assert driver.land(land).status == "done"
    assert driver.git("status", "--porcelain") == ""


def test_a_set_up_that_outlived_its_supervisor_is_ended_before_the_next(driver, box, monkeypatch):
    driver.configure(setup=["sh", "-c", "sleep 600 &"])
    task, furnish = driver.add(worktree=True).task, checkouts.furnish

    def crash(*args):
        furnish(*args)
        raise SystemExit

    def sleepers():
        return [process for process in box.processes() if process.name() == "sleep"]

    with monkeypatch.context() as patch:
        patch.setattr(checkouts, "furnish", crash)
        with pytest.raises(SystemExit):
            driver.check(task)
    box.wait(sleepers)
    driver.configure()
    assert driver.check(task) is None
    box.wait(lambda: not sleepers())
