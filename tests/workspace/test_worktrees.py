import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from pdx.domain.errors import Invalid
from pdx.store.db import Store
from pdx.store.records import scopes
from pdx.workspace import checkouts, worktrees
from tests.support.cli import InProcess


def test_a_worktree_is_cut_at_launch_from_the_trunk_whatever_is_checked_out(driver):
    task = driver.add("Café: round $(totals)!", worktree=True).task
    made = driver.worktree(task)
    assert made.branch.startswith("pdx/cafe-round-totals-")
    assert driver.branches() == ["main"]
    driver.commit(driver.repo, {"later.txt": ""})
    driver.git("switch", "-c", "wip")
    driver.commit(driver.repo, {"wip.txt": ""})
    assert driver.check(task) is None
    assert sorted(file.name for file in made.path.iterdir()) == [".git", "README.md", "later.txt"]


def test_a_folder_of_a_repo_is_the_same_folder_of_its_worktree(driver):
    (driver.repo / "web").mkdir()
    queued = driver.add(directory=driver.repo / "web", land=True)
    path = driver.do(queued.task, {"web/a.txt": "a"})
    assert queued.task.scope_id == f"worktree:{path}/web"
    assert driver.land(queued.land).status == "done"
    assert (driver.repo / "web/a.txt").read_text() == "a"


def test_a_folder_outside_git_queues_nothing(driver, box):
    with pytest.raises(Invalid, match="not a git repository"):
        driver.add(directory=box.home, land=True)
    assert box.sql("SELECT id FROM tasks") == []


def test_the_guard_spares_hope_the_user_dir_and_those_who_turn_it_off(driver, box):
    task = driver.add().task
    driver.git("switch", "-c", "wip")
    assert driver.check(task).reason == "branch_mismatch"
    assert driver.check(task, "hope") is None
    assert driver.check(driver.add(directory=box.paths.user).task) is None
    driver.configure({"launch_preconditions": {"enforce_repo_root_trunk": False}})
    assert driver.check(task) is None
    shutil.rmtree(driver.repo)
    assert driver.check(task).reason == "missing_directory"


def test_ignored_files_are_copied_in_before_the_set_up_command(driver):
    driver.commit(driver.repo, {".gitignore": ".env*\n"})
    (driver.repo / ".env").write_text("KEY=1")
    own = {"copy_files": [".env*", "absent"], "setup": ["cp", ".env", ".env.built"]}
    driver.configure(setup=["false"], repos={str(driver.repo): own})
    assert (driver.do(driver.add(worktree=True).task) / ".env.built").read_text() == "KEY=1"


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"setup": ["sh", "-c", "echo no network; exit 3"]}, "no network"),
        ({"setup": ["sleep", "60"], "setup_seconds": 0.2}, "did not finish"),
        ({"setup": ["no-such-program"]}, "not found"),
        ({"copy_files": ["secret"]}, "git does not ignore"),
    ],
)
def test_a_failed_set_up_leaves_nothing_and_can_be_replayed(driver, settings, said):
    (driver.repo / "secret").write_text("KEY=1")
    driver.configure(**settings)
    task = driver.add(worktree=True).task
    assert said in driver.check(task).detail
    assert driver.branches() == ["main"]
    assert not driver.worktree(task).path.exists()
    driver.cancel(task)
    assert driver.sweep() == []
    driver.configure()
    assert driver.do(driver.replay(task)).is_dir()


def test_a_worktree_that_a_crash_left_half_made_is_made_again(driver, monkeypatch):
    def die(repo, path, *_):
        (path / "README.md").unlink()
        raise KeyboardInterrupt

    task = driver.add(worktree=True).task
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(checkouts, "furnish", die)
        driver.check(task)
    assert (driver.do(task) / "README.md").exists()


def test_fifteen_worktrees_are_made_at_once_in_a_clone(driver, box):
    box.git(box.root, "clone", "-q", driver.repo, "clone")
    driver.repo = box.root / "clone"
    tasks = [driver.add("Same title", worktree=True).task for _ in range(15)]
    with ThreadPoolExecutor(30) as pool:
        assert list(pool.map(driver.check, tasks * 2)) == [None] * 30
    assert set(driver.branches()) == {"main", *(driver.worktree(task).branch for task in tasks)}
    for task in tasks:
        driver.do(task)
    assert driver.sweep() == []
    assert driver.branches() == ["main"]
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
def test_a_worktree_that_holds_work_stays_and_says_why(driver, box, script, reason):
    spare = driver.do(driver.add(worktree=True).task)
    path = driver.do(driver.add(worktree=True).task)
    box.run("sh", "-ec", script, cwd=path)
    assert worktrees.with_unlanded_work(box.paths) == [path]
    worktrees.remove_spare(box.paths)
    assert not spare.exists()
    [kept] = driver.sweep()
    assert reason in kept
    assert path.is_dir()


def test_a_worktree_stays_while_a_run_or_a_task_needs_it(driver):
    task = driver.add(worktree=True).task
    run_id = driver.claim(task)
    assert driver.sweep() == []
    follower = driver.add(scope_id=task.scope_id).task
    driver.complete(task, run_id)
    driver.sweep()
    assert driver.worktree(task).path.is_dir()
    driver.do(follower)
    driver.sweep()
    assert not driver.worktree(task).path.exists()
    with driver.store.read() as tx:
        assert scopes.get(tx, task.scope_id).archived_at
    assert driver.do(driver.add(scope_id=task.scope_id).task).is_dir()


def test_a_deleted_worktree_raises_one_alert_and_keeps_its_branch(driver, box):
    task = driver.add(worktree=True).task
    shutil.rmtree(driver.do(task, {"a.txt": "a"}))
    assert driver.sweep() == driver.sweep() != []
    [alert] = box.alerts()
    assert driver.worktree(task).branch in alert["body"]
    assert driver.land(driver.add(scope_id=task.scope_id, capability="land").task).status == "done"
    assert (driver.repo / "a.txt").exists()
    assert driver.sweep() == []
    assert len(driver.git("worktree", "list").splitlines()) == 1


def test_a_deleted_worktree_refuses_one_launch_and_then_returns_with_its_commits(driver):
    first = driver.add(worktree=True).task
    second = driver.add(scope_id=first.scope_id).task
    shutil.rmtree(driver.do(first, {"a.txt": "a"}))
    assert driver.check(second).reason == "missing_directory"
    assert (driver.do(second) / "a.txt").exists()


def test_a_person_may_remove_a_clean_worktree_but_its_commits_stay(driver):
    task = driver.add(worktree=True).task
    path = driver.do(task, {"a.txt": "a"})
    (path / "draft").touch()
    with pytest.raises(Invalid, match="uncommitted changes: draft"):
        worktrees.remove(driver.store, driver.config, driver.worktree(task))
    (path / "draft").unlink()
    worktrees.remove(driver.store, driver.config, driver.worktree(task))
    assert not path.exists()
    assert driver.git("show", f"{driver.worktree(task).branch}:a.txt") == "a"


def test_a_restored_store_deletes_no_work_and_lists_every_worktree(driver, box):
    cli, backup = InProcess(box), box.root / "backup.sqlite"
    first = driver.add("First", worktree=True).task
    cli.run("pdx", "backup", backup)
    draft = driver.do(first) / "draft.txt"
    draft.write_text("Uncommitted.\n")
    later = driver.do(driver.add("Later", worktree=True).task, {"later.txt": "later\n"})
    box.git(later, "switch", "--detach")

    cli.run("pdx", "restore", backup)
    driver.store = Store(box.paths.database, lambda: driver.config.rules)

    listed = cli.json("pdx", "worktree", "list", "--json")["worktrees"]
    assert [each["path"] for each in listed] == [str(draft.parent), str(later)]
    assert driver.check(first) is None
    assert driver.sweep() == ["1 commit has not landed"]
    assert draft.read_text() == "Uncommitted.\n"
    box.git(later, "switch", "-")
    cli.run("pdx", "worktree", "land", later.name)
    driver.drain()
    assert (driver.repo / "later.txt").exists()


@pytest.mark.parametrize("method", ["squash", "rebase"])
def test_close_does_not_call_work_unlanded_because_trunk_holds_a_copy_of_it(driver, box, method):
    driver.configure(method=method)
    landed = driver.finished("Add a")
    box.git(driver.repo, "commit", "--allow-empty", "-m", "Theirs")
    driver.drain()
    assert driver.worktree_of(landed).path.is_dir()
    unlanded = driver.do(driver.add(worktree=True).task, {"b.txt": "b\n"})
    assert InProcess(box).json("pdx", "close", "--json")["kept_worktrees"] == [str(unlanded)]
