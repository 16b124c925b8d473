import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from pdx.domain.errors import Invalid
from pdx.store.records import scopes
from pdx.workspace import checkouts, worktrees


def test_a_worktree_is_cut_at_launch_from_the_trunk_whatever_is_checked_out(bench):
    task = bench.add("Café: round $(totals)!", worktree=True).task
    made = bench.worktree(task)
    assert made.branch.startswith("pdx/cafe-round-totals-")
    assert bench.branches() == ["main"]
    bench.commit(bench.repo, {"later.txt": ""})
    bench.git("switch", "-c", "wip")
    bench.commit(bench.repo, {"wip.txt": ""})
    assert bench.check(task) is None
    assert sorted(file.name for file in made.path.iterdir()) == [".git", "README.md", "later.txt"]


def test_a_folder_of_a_repo_is_the_same_folder_of_its_worktree(bench):
    (bench.repo / "web").mkdir()
    queued = bench.add(directory=bench.repo / "web", land=True)
    path = bench.do(queued.task, {"web/a.txt": "a"})
    assert queued.task.scope_id == f"worktree:{path}/web"
    assert bench.land(queued.land).status == "done"
    assert (bench.repo / "web/a.txt").read_text() == "a"


def test_a_folder_outside_git_queues_nothing(bench, box):
    with pytest.raises(Invalid, match="not a git repository"):
        bench.add(directory=box.home, land=True)
    assert box.sql("SELECT id FROM tasks") == []


def test_the_guard_spares_hope_the_user_dir_and_those_who_turn_it_off(bench, box):
    task = bench.add().task
    bench.git("switch", "-c", "wip")
    assert bench.check(task).reason == "branch_mismatch"
    assert bench.check(task, "hope") is None
    assert bench.check(bench.add(directory=box.paths.user).task) is None
    bench.configure({"launch_preconditions": {"enforce_repo_root_trunk": False}})
    assert bench.check(task) is None
    shutil.rmtree(bench.repo)
    assert bench.check(task).reason == "missing_directory"


def test_ignored_files_are_copied_in_before_the_set_up_command(bench):
    bench.commit(bench.repo, {".gitignore": ".env*\n"})
    (bench.repo / ".env").write_text("KEY=1")
    own = {"copy_files": [".env*", "absent"], "setup": ["cp", ".env", ".env.built"]}
    bench.configure(setup=["false"], repos={str(bench.repo): own})
    assert (bench.do(bench.add(worktree=True).task) / ".env.built").read_text() == "KEY=1"


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"setup": ["sh", "-c", "echo no network; exit 3"]}, "no network"),
        ({"setup": ["sleep", "60"], "setup_seconds": 0.2}, "did not finish"),
        ({"setup": ["no-such-program"]}, "not found"),
        ({"copy_files": ["secret"]}, "git does not ignore"),
    ],
)
def test_a_failed_set_up_leaves_nothing_and_can_be_replayed(bench, settings, said):
    (bench.repo / "secret").write_text("KEY=1")
    bench.configure(**settings)
    task = bench.add(worktree=True).task
    assert said in bench.check(task).detail
    assert bench.branches() == ["main"]
    assert not bench.worktree(task).path.exists()
    bench.cancel(task)
    assert bench.sweep() == []
    bench.configure()
    assert bench.do(bench.replay(task)).is_dir()


def test_a_worktree_that_a_crash_left_half_made_is_made_again(bench, monkeypatch):
    def die(repo, path, settings):
        (path / "README.md").unlink()
        raise KeyboardInterrupt

    task = bench.add(worktree=True).task
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(checkouts, "furnish", die)
        bench.check(task)
    assert (bench.do(task) / "README.md").exists()


def test_fifteen_worktrees_are_made_at_once_in_a_clone(bench, box):
    box.git(box.root, "clone", "-q", bench.repo, "clone")
    bench.repo = box.root / "clone"
    tasks = [bench.add("Same title", worktree=True).task for _ in range(15)]
    with ThreadPoolExecutor(30) as pool:
        assert list(pool.map(bench.check, tasks * 2)) == [None] * 30
    assert set(bench.branches()) == {"main", *(bench.worktree(task).branch for task in tasks)}
    for task in tasks:
        bench.do(task)
    assert bench.sweep() == []
    assert bench.branches() == ["main"]
    assert list(box.paths.worktrees.iterdir()) == []


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("echo x >> README.md", "uncommitted changes: README.md"),
        ("git config status.showUntrackedFiles no; touch new", "uncommitted changes: new"),
        ("git commit --allow-empty -m x", "1 commit has not landed"),
        ("git switch -c mine; git commit --allow-empty -m x", "1 commit has not landed"),
        ("git switch -d; git commit --allow-empty -m x", "is on no branch"),
        ("git switch -d; git commit --allow-empty -m x; git switch -", "is on no branch"),
    ],
)
def test_a_worktree_that_holds_work_stays_and_says_why(bench, box, script, reason):
    spare = bench.do(bench.add(worktree=True).task)
    path = bench.do(bench.add(worktree=True).task)
    box.run("sh", "-ec", script, cwd=path)
    assert worktrees.with_unlanded_work(box.paths) == [path]
    worktrees.remove_spare(box.paths)
    assert not spare.exists()
    [kept] = bench.sweep()
    assert reason in kept
    assert path.is_dir()


def test_a_worktree_stays_while_a_run_or_a_task_needs_it(bench):
    task = bench.add(worktree=True).task
    run_id = bench.claim(task)
    assert bench.sweep() == []
    follower = bench.add(scope_id=task.scope_id).task
    bench.complete(task, run_id)
    bench.sweep()
    assert bench.worktree(task).path.is_dir()
    bench.do(follower)
    bench.sweep()
    assert not bench.worktree(task).path.exists()
    with bench.store.read() as tx:
        assert scopes.get(tx, task.scope_id).archived_at
    assert bench.do(bench.add(scope_id=task.scope_id).task).is_dir()


def test_a_deleted_worktree_raises_one_alert_and_keeps_its_branch(bench, box):
    task = bench.add(worktree=True).task
    shutil.rmtree(bench.do(task, {"a.txt": "a"}))
    assert bench.sweep() == bench.sweep() != []
    [alert] = box.alerts()
    assert bench.worktree(task).branch in alert["body"]
    assert bench.land(bench.add(scope_id=task.scope_id, capability="land").task).status == "done"
    assert (bench.repo / "a.txt").exists()
    assert bench.sweep() == []
    assert len(bench.git("worktree", "list").splitlines()) == 1


def test_a_deleted_worktree_refuses_one_launch_and_then_returns_with_its_commits(bench):
    first = bench.add(worktree=True).task
    second = bench.add(scope_id=first.scope_id).task
    shutil.rmtree(bench.do(first, {"a.txt": "a"}))
    assert bench.check(second).reason == "missing_directory"
    assert (bench.do(second) / "a.txt").exists()


def test_a_person_may_remove_a_clean_worktree_but_its_commits_stay(bench):
    task = bench.add(worktree=True).task
    path = bench.do(task, {"a.txt": "a"})
    (path / "draft").touch()
    with pytest.raises(Invalid, match="uncommitted changes: draft"):
        worktrees.remove(bench.store, bench.config, bench.worktree(task))
    (path / "draft").unlink()
    worktrees.remove(bench.store, bench.config, bench.worktree(task))
    assert not path.exists()
    assert bench.git("show", f"{bench.worktree(task).branch}:a.txt") == "a"
