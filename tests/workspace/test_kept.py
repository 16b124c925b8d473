"""What is kept costs nothing more as it piles up, and is never deleted while it may hold work."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from pdx.store.records import worktrees as records
from pdx.workspace import git, kept, locks, making, worktrees
from tests.support.cli import InProcess

pytestmark = pytest.mark.slow


@pytest.fixture
def sweep(driver, monkeypatch):
    """The daemon's sweep. Returns how many times it ran git."""
    memory, calls, attempt = kept.Kept(), [], git.attempt
    monkeypatch.setattr(git, "attempt", lambda *a, **k: calls.append(a) or attempt(*a, **k))

    def counted():
        calls.clear()
        worktrees.sweep(driver.store, driver.config, memory)
        return len(calls)

    return counted


def keep(driver, count):
    tasks = [driver.add(f"Work {number}", worktree=True).task for number in range(count)]
    for task in tasks:
        driver.do(task, {f"{task.id}.txt": "Work.\n"})
    return [driver.worktree(task) for task in tasks]


def test_a_sweep_runs_git_no_more_often_for_many_than_for_two(driver, box, sweep):
    costs = []
    for count in (2, 6):
        keep(driver, count)
        sweep()
        at_rest = sweep()
        driver.commit(driver.repo, {f"{count}.txt": "Trunk moves on.\n"})
        costs.append((at_rest, sweep()))
    assert costs[0] == costs[1]
    assert list((box.paths.data / "locks").glob("worktree-*")) == []


@pytest.mark.parametrize("packed", [False, True])
def test_one_that_is_merged_by_hand_goes_at_the_next_sweep(driver, sweep, packed):
    *others, last = keep(driver, 3)
    sweep()
    driver.git("merge", "--no-ff", "-m", "By hand", last.branch)
    if packed:
        driver.git("pack-refs", "--all")
    sweep()
    assert [each.path.exists() for each in (*others, last)] == [True, True, False]


def test_a_change_that_shows_nowhere_is_found_in_turn(driver, sweep):
    keep(driver, 2)
    path = driver.do(driver.add(worktree=True).task)
    before = (path / "README.md").read_text()
    (path / "README.md").write_text("Edited.\n")
    sweep()
    (path / "README.md").write_text(before)
    for _ in range(3):
        sweep()
    assert not path.exists()


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("git update-index --assume-unchanged README.md; echo x >README.md", "README.md"),
        ("git update-index --skip-worktree README.md; echo x >README.md", "README.md"),
        ("git worktree add -q --detach ignored/inner; touch ignored/inner/x", "other worktrees"),
        ("git clone -q . ignored/a/b; git -C ignored/a/b commit --allow-empty -m x", "ignored/a/b"),
        ("git clone -q . ignored/c; echo x >ignored/c/README.md", "ignored/c"),
        ("rm .git", "git no longer knows it"),
    ],
)
def test_work_that_git_status_does_not_show_is_kept(driver, box, script, reason):
    driver.commit(driver.repo, {".gitignore": "ignored\n"})
    path = driver.do(driver.add(worktree=True).task)
    box.run("sh", "-c", script, cwd=path)
    [said] = driver.sweep()
    assert reason in said
    worktrees.remove_spare(box.paths)
    assert worktrees.with_unlanded_work(box.paths) == [path]


def test_a_dependency_that_was_only_cloned_keeps_no_worktree(driver, box):
    driver.commit(driver.repo, {".gitignore": "deps\n"})
    path = driver.do(driver.add(worktree=True).task)
    box.run("sh", "-c", "git clone -q . deps/lib; touch deps/lib/built", cwd=path)
    assert (driver.sweep(), path.exists()) == ([], False)


def test_a_worktree_is_not_made_over_files(driver):
    task = driver.add(worktree=True).task
    driver.worktree(task).path.mkdir(parents=True)
    (draft := driver.worktree(task).path / ".draft").touch()
    assert "Move them away" in driver.check(task).detail
    assert draft.exists()


def test_no_agent_starts_in_a_half_made_worktree_that_the_store_takes_for_ready(driver):
    task = driver.add(worktree=True).task
    assert driver.check(task) is None
    path = driver.worktree(task).path
    path.with_name(f".{path.name}.making").touch()
    assert driver.check(task) is None
    # With the mark still there, a restored store would have the agent's work discarded.
    assert not making.is_half_made(path)


def test_a_folder_whose_repo_is_gone_is_listed_though_the_store_has_lost_it(driver, box):
    [worktree] = keep(driver, 1)
    shutil.rmtree(driver.repo)
    with driver.store.write() as tx:
        records.move(tx, worktree.scope_id, "removed")
    cli = InProcess(box)
    assert cli.json("pdx", "worktree", "list", "--json")["unrecorded"] == [str(worktree.path)]


def test_a_lock_whose_file_comes_and_goes_has_one_holder(box):
    holders = []

    def take(_):
        with locks.turn(box.paths, "worktree", box.root):
            holders.append(1)
            (box.root / "busy").write_text("Lets another thread run.")
            return holders.pop() + len(holders)

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(take, range(400))) == {1}
    (box.paths.data / "locks/worktree-old").touch()
    locks.clear_leftovers(box.paths)
    assert list((box.paths.data / "locks").iterdir()) == []
