import json
import re
import shutil
import sys

import pytest

from pdx.store import claims
from pdx.store.records import scopes
from pdx.workspace import checkouts
from pdx.workspace.landing import merging, remotes
from pdx.workspace.local_trunk import moving


@pytest.fixture
def done(driver):
    """A finished task that added a.txt, with its land task ready."""
    queued = driver.add("Add a", land=True)
    driver.do(queued.task, {"a.txt": "a\n"})
    return queued


@pytest.fixture
def origin(driver, box):
    box.git(box.root, "clone", "-q", "--bare", driver.repo, "origin.git")
    driver.git("remote", "add", "origin", box.root / "origin.git")
    return box.root / "origin.git"


def events(box, kind):
    rows = box.sql("SELECT payload_json FROM events WHERE type = ? ORDER BY seq", kind)
    return [json.loads(row["payload_json"]) for row in rows]


def refused(driver, land):
    """Hope fails the task and leaves the trunk alone. Returns her one alert's text."""
    before = driver.git("rev-parse", "main")
    assert driver.land(land).status == "failed"
    assert driver.git("rev-parse", "main") == before
    assert "merge-" not in driver.git("worktree", "list")
    [alert] = driver.box.alerts()
    return alert["body"]


def test_checked_work_lands_with_its_artifacts_and_pushes_nothing(driver, box, done, origin):
    driver.commit(driver.repo, {"b.txt": "b\n"})
    driver.configure(check=["cat", "a.txt", "b.txt"])
    assert driver.land(done.land).status == "done"
    tip, found = driver.git("rev-parse", "main"), dict(driver.artifacts(done.land))
    assert (found["commit"], found["check_output"]) == (tip, "a\nb\n")
    assert "a.txt | 1 +" in found["diff_summary"]
    assert "b.txt" not in found["diff_summary"]
    assert [event["passed"] for event in events(box, "land.checked")] == [True]
    assert [event["commit"] for event in events(box, "land.landed")] == [tip]
    assert box.git(origin, "rev-list", "--count", "main") == "1"
    assert driver.sweep() == []
    assert driver.branches() == ["main"]


def test_the_persons_changes_are_untouched_and_never_stashed(driver, box, done):
    driver.git("config", "merge.autoStash", "true")
    driver.git("config", "branch.main.mergeOptions", "--no-ff")
    script = "echo s > staged; git add staged; echo u >> README.md; echo n > untracked"
    box.run("sh", "-ec", script, cwd=driver.repo)
    views = (["status", "--porcelain"], ["diff"], ["diff", "--cached"], ["stash", "list"])
    before = [driver.git(*view) for view in views]
    assert driver.land(done.land).status == "done"
    assert [driver.git(*view) for view in views] == before
    assert (driver.repo / "a.txt").exists()


def test_a_trunk_that_is_not_checked_out_moves_alone(driver, box, done):
    driver.git("branch", "-m", "stable")
    driver.git("switch", "-c", "wip")
    (box.home / ".gitconfig").write_text("[user]\nuseConfigOnly = true\n")
    assert driver.land(done.land).status == "done"
    assert driver.git("show", "stable:a.txt") == "a"
    assert driver.git("log", "-1", "--format=%an", "stable") == "Hope"
    assert not (driver.repo / "a.txt").exists()


def test_a_conflict_names_its_files_and_lands_after_the_fix_it_gives(driver, box, done):
    driver.commit(driver.repo, {"a.txt": "theirs\n"})
    said = refused(driver, done.land)
    assert "conflict with main in:\n\n- a.txt" in said
    assert driver.git("status", "--porcelain") == ""
    assert driver.sweep() == [f"1 commit has not landed, because {done.land.id} failed"]
    box.run("sh", "-c", said.split("`")[1], check=False)
    driver.commit(driver.worktree(done.task).path, {"a.txt": "both\n"})
    assert driver.land(driver.replay(done.land)).status == "done"
    assert (driver.repo / "a.txt").read_text() == "both\n"


@pytest.mark.parametrize(
    ("script", "seconds", "said"),
    [("echo 3 tests broke >&2; exit 1", 60, "\n3 tests broke"), ("sleep 60", 2, "timed out")],
)
def test_a_check_that_fails_or_hangs_lands_nothing(driver, box, done, script, seconds, said):
    driver.configure(
        check=["sh", "-c", f"test -e a.txt || exit 0; {script}"], check_seconds=seconds
    )
    assert said in refused(driver, done.land)
    assert [event["passed"] for event in events(box, "land.checked")] == [False]


def test_a_check_may_leave_a_process_behind_and_is_no_agent(driver, done, monkeypatch):
    monkeypatch.setenv("PITHOS_RUN_ID", "run_hope")
    driver.configure(check=["sh", "-c", 'sleep 600 & test -z "$PITHOS_RUN_ID"'], check_seconds=100)
    assert driver.land(done.land).status == "done"


def test_uncommitted_work_is_named(driver, done):
    (driver.worktree(done.task).path / "forgotten.py").touch()
    assert "- forgotten.py" in refused(driver, done.land)


def test_a_branch_with_no_commits_does_not_read_as_landed(driver):
    queued = driver.add(land=True)
    driver.do(queued.task)
    assert "no commits" in refused(driver, queued.land)


def test_a_deleted_worktree_lands_from_its_branch_once_a_person_has_looked(driver, box, done):
    shutil.rmtree(driver.worktree(done.task).path)
    assert "was deleted" in refused(driver, done.land)
    driver.sweep()
    assert driver.land(driver.replay(done.land)).status == "done"
    assert len(box.alerts()) == 1


def test_she_goes_again_if_the_trunk_moved_during_the_check(driver, box, done):
    meddle = 'test -e b || (cd "$PDX_REPO" && touch b && git add b && git commit -m Meanwhile)'
    driver.configure(check=["sh", "-c", meddle])
    assert driver.land(done.land).status == "done"
    assert driver.git("log", "-1", "--format=%s", "main^1") == "Meanwhile"
    assert events(box, "land.checked")[1]["commit"] == driver.git("rev-parse", "main")


@pytest.mark.parametrize(
    ("module", "step"),
    [
        (merging, "merge"),
        (checkouts, "run_command"),
        (moving, "advance"),
        (merging, "summary"),
        (claims, "complete"),
    ],
)
def test_a_crash_before_any_step_lands_the_change_once(
    driver, box, done, monkeypatch, module, step
):
    driver.configure(check=["true"])
    with monkeypatch.context() as patch:
        patch.setattr(module, step, lambda *args: sys.exit(9))
        with pytest.raises(SystemExit):
            driver.land(done.land)
    assert driver.land(done.land).status == "done"
    assert driver.git("rev-list", "--count", "--merges", "main") == "1"
    assert [kind for kind, _ in driver.artifacts(done.land)].count("commit") == 1
    assert len(events(box, "land.landed")) == 1


def test_a_worktree_of_the_persons_own_lands_and_is_never_removed(driver, box):
    path = box.root / "theirs"
    driver.git("worktree", "add", "-b", "theirs", path)
    driver.commit(path, {"a.txt": "a"})
    with driver.store.write() as tx:
        scopes.upsert(tx, "worktree", path, driver.repo)
    assert driver.land(driver.add(directory=path, capability="land").task).status == "done"
    driver.sweep()
    assert (driver.repo / "a.txt").exists()
    assert path.exists()


def test_pr_mode_pushes_the_branch_and_records_one_url(
    driver, box, done, origin, gh_calls, monkeypatch
):
    driver.configure(mode="pr")
    before, branch = driver.git("rev-parse", "main"), driver.worktree(done.task).branch
    opened = remotes.pull_request
    with monkeypatch.context() as patch:
        patch.setattr(remotes, "pull_request", lambda *args: sys.exit(opened(*args)))
        with pytest.raises(SystemExit):
            driver.land(done.land)
    assert driver.land(done.land).status == "done"
    url = "https://forge.invalid/shop/pull/7"
    assert [body for kind, body in driver.artifacts(done.land) if kind == "pull_request"] == [url]
    flags = ["--base", "main", "--head", branch, "--title", "Add a", "--body-file", "-"]
    assert gh_calls()[0]["argv"] == ["pr", "create", *flags]
    assert box.git(origin, "show", f"{branch}:a.txt") == "a"
    assert driver.git("rev-parse", "main") == before
    assert events(box, "land.landed") == []
    assert url in driver.sweep()[0]
    box.git(origin, "branch", "-f", "main", branch)
    driver.git("fetch")
    assert driver.sweep() == []


REAL_GH = shutil.which("gh")


@pytest.mark.skipif(REAL_GH is None, reason="gh is not installed")
def test_the_real_gh_knows_every_flag_that_she_passes(driver, box, gh_calls):
    remotes.pull_request(driver.repo, "branch", "main", "Title", "Body")
    argv = gh_calls()[0]["argv"]
    known = re.findall(r"--[a-z-]+", box.run(REAL_GH, *argv[:2], "--help").stdout)
    assert set(argv[2::2]) <= set(known)


@pytest.mark.parametrize("name", ["it's $HOME; #1", "two\nlines", "caf\udce9"])
def test_any_path_and_any_file_name_lands(driver, box, name):
    driver.repo = box.repo(name)
    driver.configure(check=["true"])
    queued = driver.add("--amend 日本語", land=True)
    driver.do(queued.task, {f"{name}.txt": "a"})
    assert driver.land(queued.land).status == "done"
    assert (driver.repo / f"{name}.txt").exists()
    assert driver.sweep() == []
