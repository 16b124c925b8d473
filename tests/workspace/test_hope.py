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
def done(bench):
    """A finished task that added a.txt, with its land task ready."""
    queued = bench.add("Add a", land=True)
    bench.do(queued.task, {"a.txt": "a\n"})
    return queued


@pytest.fixture
def origin(bench, box):
    box.git(box.root, "clone", "-q", "--bare", bench.repo, "origin.git")
    bench.git("remote", "add", "origin", box.root / "origin.git")
    return box.root / "origin.git"


def events(box, kind):
    rows = box.sql("SELECT payload_json FROM events WHERE type = ? ORDER BY seq", kind)
    return [json.loads(row["payload_json"]) for row in rows]


def refused(bench, land):
    """Hope fails the task and leaves the trunk alone. Returns her one alert's text."""
    before = bench.git("rev-parse", "main")
    assert bench.land(land).status == "failed"
    assert bench.git("rev-parse", "main") == before
    assert "merge-" not in bench.git("worktree", "list")
    [alert] = bench.box.alerts()
    return alert["body"]


def test_checked_work_lands_with_its_artifacts_and_pushes_nothing(bench, box, done, origin):
    bench.commit(bench.repo, {"b.txt": "b\n"})
    bench.configure(check=["cat", "a.txt", "b.txt"])
    assert bench.land(done.land).status == "done"
    tip, found = bench.git("rev-parse", "main"), dict(bench.artifacts(done.land))
    assert (found["commit"], found["check_output"]) == (tip, "a\nb\n")
    assert "a.txt | 1 +" in found["diff_summary"]
    assert "b.txt" not in found["diff_summary"]
    assert [event["passed"] for event in events(box, "land.checked")] == [True]
    assert [event["commit"] for event in events(box, "land.landed")] == [tip]
    assert box.git(origin, "rev-list", "--count", "main") == "1"
    assert bench.sweep() == []
    assert bench.branches() == ["main"]


def test_the_persons_changes_are_untouched_and_never_stashed(bench, box, done):
    bench.git("config", "merge.autoStash", "true")
    bench.git("config", "branch.main.mergeOptions", "--no-ff")
    script = "echo s > staged; git add staged; echo u >> README.md; echo n > untracked"
    box.run("sh", "-ec", script, cwd=bench.repo)
    views = (["status", "--porcelain"], ["diff"], ["diff", "--cached"], ["stash", "list"])
    before = [bench.git(*view) for view in views]
    assert bench.land(done.land).status == "done"
    assert [bench.git(*view) for view in views] == before
    assert (bench.repo / "a.txt").exists()


def test_a_trunk_that_is_not_checked_out_moves_alone(bench, box, done):
    bench.git("branch", "-m", "stable")
    bench.git("switch", "-c", "wip")
    (box.home / ".gitconfig").write_text("[user]\nuseConfigOnly = true\n")
    assert bench.land(done.land).status == "done"
    assert bench.git("show", "stable:a.txt") == "a"
    assert bench.git("log", "-1", "--format=%an", "stable") == "Hope"
    assert not (bench.repo / "a.txt").exists()


def test_a_conflict_names_its_files_and_lands_after_the_fix_it_gives(bench, box, done):
    bench.commit(bench.repo, {"a.txt": "theirs\n"})
    said = refused(bench, done.land)
    assert "conflict with main in:\n\n- a.txt" in said
    assert bench.git("status", "--porcelain") == ""
    assert bench.sweep() == [f"1 commit has not landed, because {done.land.id} failed"]
    box.run("sh", "-c", said.split("`")[1], check=False)
    bench.commit(bench.worktree(done.task).path, {"a.txt": "both\n"})
    assert bench.land(bench.replay(done.land)).status == "done"
    assert (bench.repo / "a.txt").read_text() == "both\n"


@pytest.mark.parametrize(
    ("script", "seconds", "said"),
    [("echo 3 tests broke >&2; exit 1", 60, "\n3 tests broke"), ("sleep 60", 2, "timed out")],
)
def test_a_check_that_fails_or_hangs_lands_nothing(bench, box, done, script, seconds, said):
    bench.configure(check=["sh", "-c", f"test -e a.txt || exit 0; {script}"], check_seconds=seconds)
    assert said in refused(bench, done.land)
    assert [event["passed"] for event in events(box, "land.checked")] == [False]


def test_a_check_may_leave_a_process_behind_and_is_no_agent(bench, done, monkeypatch):
    monkeypatch.setenv("PITHOS_RUN_ID", "run_hope")
    bench.configure(check=["sh", "-c", 'sleep 600 & test -z "$PITHOS_RUN_ID"'], check_seconds=100)
    assert bench.land(done.land).status == "done"


def test_uncommitted_work_is_named(bench, done):
    (bench.worktree(done.task).path / "forgotten.py").touch()
    assert "- forgotten.py" in refused(bench, done.land)


def test_a_branch_with_no_commits_does_not_read_as_landed(bench):
    queued = bench.add(land=True)
    bench.do(queued.task)
    assert "no commits" in refused(bench, queued.land)


def test_a_deleted_worktree_lands_from_its_branch_once_a_person_has_looked(bench, box, done):
    shutil.rmtree(bench.worktree(done.task).path)
    assert "was deleted" in refused(bench, done.land)
    bench.sweep()
    assert bench.land(bench.replay(done.land)).status == "done"
    assert len(box.alerts()) == 1


def test_she_goes_again_if_the_trunk_moved_during_the_check(bench, box, done):
    meddle = 'test -e b || (cd "$PDX_REPO" && touch b && git add b && git commit -m Meanwhile)'
    bench.configure(check=["sh", "-c", meddle])
    assert bench.land(done.land).status == "done"
    assert bench.git("log", "-1", "--format=%s", "main^1") == "Meanwhile"
    assert events(box, "land.checked")[1]["commit"] == bench.git("rev-parse", "main")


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
def test_a_crash_before_any_step_lands_the_change_once(bench, box, done, monkeypatch, module, step):
    bench.configure(check=["true"])
    with monkeypatch.context() as patch:
        patch.setattr(module, step, lambda *args: sys.exit(9))
        with pytest.raises(SystemExit):
            bench.land(done.land)
    assert bench.land(done.land).status == "done"
    assert bench.git("rev-list", "--count", "--merges", "main") == "1"
    assert [kind for kind, _ in bench.artifacts(done.land)].count("commit") == 1
    assert len(events(box, "land.landed")) == 1


def test_a_worktree_of_the_persons_own_lands_and_is_never_removed(bench, box):
    path = box.root / "theirs"
    bench.git("worktree", "add", "-b", "theirs", path)
    bench.commit(path, {"a.txt": "a"})
    with bench.store.write() as tx:
        scopes.upsert(tx, "worktree", path, bench.repo)
    assert bench.land(bench.add(directory=path, capability="land").task).status == "done"
    bench.sweep()
    assert (bench.repo / "a.txt").exists()
    assert path.exists()


def test_pr_mode_pushes_the_branch_and_records_one_url(
    bench, box, done, origin, gh_calls, monkeypatch
):
    bench.configure(mode="pr")
    before, branch = bench.git("rev-parse", "main"), bench.worktree(done.task).branch
    opened = remotes.pull_request
    with monkeypatch.context() as patch:
        patch.setattr(remotes, "pull_request", lambda *args: sys.exit(opened(*args)))
        with pytest.raises(SystemExit):
            bench.land(done.land)
    assert bench.land(done.land).status == "done"
    url = "https://forge.invalid/shop/pull/7"
    assert [body for kind, body in bench.artifacts(done.land) if kind == "pull_request"] == [url]
    flags = ["--base", "main", "--head", branch, "--title", "Add a", "--body-file", "-"]
    assert gh_calls()[0]["argv"] == ["pr", "create", *flags]
    assert box.git(origin, "show", f"{branch}:a.txt") == "a"
    assert bench.git("rev-parse", "main") == before
    assert events(box, "land.landed") == []
    assert url in bench.sweep()[0]
    box.git(origin, "branch", "-f", "main", branch)
    bench.git("fetch")
    assert bench.sweep() == []


REAL_GH = shutil.which("gh")


@pytest.mark.skipif(REAL_GH is None, reason="gh is not installed")
def test_the_real_gh_knows_every_flag_that_she_passes(bench, box, gh_calls):
    remotes.pull_request(bench.repo, "branch", "main", "Title", "Body")
    argv = gh_calls()[0]["argv"]
    known = re.findall(r"--[a-z-]+", box.run(REAL_GH, *argv[:2], "--help").stdout)
    assert set(argv[2::2]) <= set(known)


@pytest.mark.parametrize("name", ["it's $HOME; #1", "two\nlines", "caf\udce9"])
def test_any_path_and_any_file_name_lands(bench, box, name):
    bench.repo = box.repo(name)
    bench.configure(check=["true"])
    queued = bench.add("--amend 日本語", land=True)
    bench.do(queued.task, {f"{name}.txt": "a"})
    assert bench.land(queued.land).status == "done"
    assert (bench.repo / f"{name}.txt").exists()
    assert bench.sweep() == []
