"""Landing in repos that are not one plain checkout."""

import pytest

from pdx.system import commands
from pdx.workspace import checkouts


def finished(bench, directory=None, files=None):
    queued = bench.add("Add a", directory, land=True)
    bench.do(queued.task, files or {"a.txt": "a\n"})
    return queued


def hook(bench, name, script):
    file = bench.repo / ".git/hooks" / name
    file.parent.mkdir(exist_ok=True)
    file.write_text(f"#!/bin/sh\n{script}\n")
    file.chmod(0o755)


@pytest.fixture
def with_submodule(bench, box):
    box.git(box.root, "config", "--global", "protocol.file.allow", "always")
    bench.git("submodule", "add", box.repo("library"), "lib")
    bench.git("commit", "-m", "Add lib")
    bench.configure(setup=["git", "submodule", "update", "--init"], check=["ls", "lib/README.md"])


def test_a_repo_with_a_submodule_lands_and_its_worktree_goes(bench, with_submodule):
    assert bench.land(finished(bench).land).status == "done"
    assert bench.sweep() == []


def test_a_submodule_commit_is_neither_landed_nor_removed_until_pushed(bench, box, with_submodule):
    queued = bench.add(land=True)
    run_id = bench.claim(queued.task)
    path = bench.worktree(queued.task).path
    bench.commit(path / "lib", {"b.txt": "b"})
    box.git(path, "commit", "-am", "Move lib")
    bench.complete(queued.task, run_id)
    assert bench.land(queued.land).status == "failed"
    assert "- lib\n\nPush those commits" in box.alerts()[0]["body"]
    assert bench.sweep() == ["it has submodule commits that are on no remote: lib"]
    box.git(path / "lib", "push", "origin", "HEAD:refs/heads/b")
    assert bench.land(bench.replay(queued.land)).status == "done"
    assert bench.sweep() == []


def test_a_repo_that_is_a_submodule_lands(bench, with_submodule):
    bench.configure()
    assert bench.land(finished(bench, bench.repo / "lib").land).status == "done"
    assert (bench.repo / "lib/a.txt").exists()


def test_a_checkout_whose_git_dir_is_elsewhere_lands(bench, box):
    bench.git("init", "--separate-git-dir", box.root / "elsewhere")
    assert bench.land(finished(bench).land).status == "done"
    assert (bench.repo / "a.txt").exists()


def test_the_repos_check_holds_for_work_queued_in_a_linked_worktree(bench, box):
    bench.git("worktree", "add", box.root / "wip")
    bench.configure(repos={str(bench.repo): {"check": ["test", "!", "-e", "a.txt"]}})
    assert bench.land(finished(bench, box.root / "wip").land).status == "failed"
    assert "The check failed" in box.alerts()[0]["body"]


def test_a_check_for_one_folder_of_a_repo_holds_for_work_queued_there(bench, box):
    (folder := bench.repo / "app").mkdir()
    bench.configure(repos={str(folder): {"check": ["test", "!", "-e", "a.txt"]}})
    assert bench.land(finished(bench, folder).land).status == "failed"
    assert "The check failed" in box.alerts()[0]["body"]


def test_a_hook_that_refuses_the_merge_is_quoted(bench, box):
    land = finished(bench).land
    hook(bench, "pre-merge-commit", "echo Not on a Friday; exit 1")
    assert bench.land(land).status == "failed"
    assert "Not on a Friday" in box.alerts()[0]["body"]


def test_a_hook_that_hangs_once_the_trunk_has_moved_fails_nothing(bench, monkeypatch):
    land = finished(bench).land
    hook(bench, "post-merge", "test -d .git && sleep 600")
    run = commands.run

    def until_hung(argv, **options):
        is_hook = any(word.endswith("post-merge") for word in argv if "/" in word)
        return run(argv, **options | ({"timeout": 0.2} if is_hook else {}))

    monkeypatch.setattr(commands, "run", until_hung)
    assert bench.land(land).status == "done"


def test_a_request_to_stop_cannot_leave_the_persons_checkout_half_updated(bench, box):
    land = finished(bench, files={"a.txt": "a\n", "b.slow": "b\n"}).land
    (bench.repo / ".git/info/attributes").write_text("*.slow filter=stop\n")
    # Signals the git that runs it, between the two files, and only in the person's checkout.
    bench.git("config", "filter.stop.smudge", "test -d .git && kill -TERM $PPID; cat")
    assert bench.land(land).status == "done"
    assert bench.git("status", "--porcelain") == ""


def test_a_set_up_that_outlived_its_supervisor_is_ended_before_the_next(bench, box, monkeypatch):
    bench.configure(setup=["sh", "-c", "sleep 600 &"])
    task, furnish = bench.add(worktree=True).task, checkouts.furnish

    def crash(*args):
        furnish(*args)
        raise SystemExit

    def sleepers():
        return [process for process in box.processes() if process.name() == "sleep"]

    with monkeypatch.context() as patch:
        patch.setattr(checkouts, "furnish", crash)
        with pytest.raises(SystemExit):
            bench.check(task)
    box.wait(sleepers)
    bench.configure()
    assert bench.check(task) is None
    box.wait(lambda: not sleepers())
