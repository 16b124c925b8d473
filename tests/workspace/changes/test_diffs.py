"""A task's change, in each state."""

import pytest

from pdx.workspace import git
from pdx.workspace.changes import diffs


def read(driver, task):
    [diff] = diffs.of(driver.store, driver.config, task.id)
    return diff


def listed(diff):
    return {each.path: (each.status, each.added, each.removed) for each in diff.files}


@pytest.mark.parametrize("method", ["merge", "squash", "rebase"])
def test_it_is_the_same_change_from_its_work_to_trunk(driver, team, method):
    driver.configure(push=True, method=method, check=["true"])
    queued = driver.add(land=True, hold=True)
    assert (read(driver, queued.task).state, read(driver, queued.task).files) == ("running", ())
    run_id = driver.claim(queued.task)
    path = driver.worktree(queued.task).path
    driver.commit(path, {"a": "1\n2\n"})
    driver.commit(path, {"README.md": "New\n"})
    team.push({"theirs": "t"})
    seen = [read(driver, queued.task)]
    driver.complete(queued.task, run_id)
    driver.drain()
    seen.append(read(driver, queued.land))
    driver.release(queued.task)
    driver.drain()
    driver.sweep()
    seen.append(read(driver, queued.task))

    assert [(each.state, each.checked) for each in seen] == [
        ("running", False),
        ("held", True),
        ("landed", True),
    ]
    for each in seen:
        assert listed(each) == {"README.md": ("modified", 1, 1), "a": ("added", 2, 0)}
    assert seen[-1].commit == team.tip()
    assert diffs.patch(seen[1]) == diffs.patch(seen[2])


def test_kept_work_includes_what_is_not_committed_and_leaves_the_index_alone(driver, box):
    driver.commit(driver.repo, {"old": "text\n" * 9, "gone": "g\n", ".gitignore": "*.log\n"})
    queued = driver.add(worktree=True)
    path = driver.do(queued.task, {"a": "a\n"})
    box.git(path, "mv", "old", "new name")
    (path / "gone").unlink()
    for name in ("*", "line\nbreak", ":odd\t", "noise.log"):
        (path / name).write_text(f"{name!r}\n")
    (path / "picture").write_bytes(b"\0\xff")
    index = (git.linked_dir(path) / "index").read_bytes()

    diff = read(driver, queued.task)
    assert (diff.state, diff.note) == ("kept", "Some of it is not committed.")
    assert listed(diff) == {
        **dict.fromkeys(["*", ":odd\t", "a", "line\nbreak"], ("added", 1, 0)),
        "gone": ("deleted", 0, 1),
        "new name": ("renamed", 0, 0),
        "picture": ("added", 0, 0),
    }
    assert [each.path for each in diff.files if each.is_binary] == ["picture"]
    assert "".join(diffs.patch(diff, each) for each in diff.files) == diffs.patch(diff)
    assert (git.linked_dir(path) / "index").read_bytes() == index


def test_a_private_commit_under_it_is_not_its_change(driver, box, team):
    driver.commit(driver.repo, {"private": "p"})
    queued = driver.add(worktree=True)
    run_id = driver.claim(queued.task)
    path = driver.worktree(queued.task).path
    box.git(path, "merge", "main")
    driver.commit(path, {"a": "a\n"})
    driver.complete(queued.task, run_id)
    assert list(listed(read(driver, queued.task))) == ["a"]


def test_the_persons_settings_run_no_program_and_hide_nothing(driver, box):
    land = driver.held()
    for key, value in {"external": "false", "noprefix": "true", "relative": "true"}.items():
        driver.git("config", f"diff.{key}", value)
    assert "+++ b/a.txt\n@@ -0,0 +1 @@\n+a\n" in diffs.patch(read(driver, land))


def test_held_work_is_read_after_git_has_pruned_its_candidate(driver):
    land = driver.held()
    driver.git("prune", "--expire=now")
    assert list(listed(read(driver, land))) == ["a.txt"]
    driver.release(land)
    assert driver.land(land).status == "done"


def test_a_request_that_was_split_shows_each_part(driver):
    asked, _ = driver.split(["a", "b"], land=True)
    found = diffs.of(driver.store, driver.config, asked.id)
    assert [list(listed(each)) for each in found] == [["a"], ["b"]]


def test_work_with_no_worktree_has_none(driver):
    assert diffs.of(driver.store, driver.config, driver.add().task.id) == []


def test_queued_work_says_that_it_has_not_started(driver):
    [diff] = diffs.of(driver.store, driver.config, driver.add(land=True).task.id)
    assert (diff.note, diff.files) == ("It has not started.", ())
