import pytest

from pdx.workspace import git, trunk

pytestmark = pytest.mark.usefixtures("inside")


def test_a_repo_with_no_remote_passes_on_its_trunk_in_one_git_call(box, monkeypatch):
    repo, calls, attempt = box.repo(), [], git.attempt
    monkeypatch.setattr(git, "attempt", lambda *a, **k: calls.append(a) or attempt(*a, **k))
    assert trunk.guard(repo) is None
    assert len(calls) == 1


def test_a_folder_outside_git_is_refused(box):
    assert trunk.guard(box.home).reason == "not_git_repository"


def test_a_repo_with_no_commits_passes(box):
    box.git(box.home, "init", "-q")
    assert trunk.guard(box.home) is None


@pytest.mark.parametrize(
    ("move", "reason"), [(["--detach"], "detached_head"), (["-c", "wip"], "branch_mismatch")]
)
def test_a_checkout_off_the_trunk_is_refused_with_a_fix_that_works(box, move, reason):
    repo = box.repo("my repo")
    box.git(repo, "switch", *move)
    refusal = trunk.guard(repo)
    assert refusal.reason == reason
    box.run("sh", "-c", refusal.detail.split("`")[1])
    assert trunk.guard(repo) is None


def test_the_remotes_default_branch_beats_a_local_main(box):
    origin = box.repo("origin")
    box.git(origin, "branch", "-m", "release/2")
    box.git(box.root, "clone", "-q", origin, "clone")
    box.git(box.root / "clone", "switch", "-c", "main")
    assert "its trunk, release/2" in trunk.guard(box.root / "clone").detail


def test_an_unusual_trunk_is_the_repos_first_branch(box):
    repo = box.repo()
    box.git(repo, "branch", "-m", "stable")
    box.git(repo, "branch", "pdx/ours")
    assert trunk.name(repo) == "stable"
    box.git(repo, "switch", "-c", "a-feature")
    assert trunk.name(repo) == "stable"


def test_a_trunk_that_cannot_be_told_must_be_configured(box):
    repo = box.repo()
    box.git(repo, "branch", "other")
    box.git(repo, "switch", "-c", "another")
    box.git(repo, "branch", "-D", "main")
    assert trunk.guard(repo).reason == "unknown_remote_default_branch"
    assert trunk.guard(repo, "another") is None


def test_git_variables_cannot_aim_the_guard_at_another_repo(box, monkeypatch):
    repo, other = box.repo(), box.repo("other")
    box.git(repo, "switch", "-c", "wip")
    monkeypatch.setenv("GIT_DIR", str(other / ".git"))
    assert trunk.guard(repo).reason == "branch_mismatch"


def test_git_waits_out_another_gits_lock(box, monkeypatch):
    repo = box.repo()
    lock = repo / ".git/refs/heads/new.lock"
    lock.touch()
    monkeypatch.setattr(git.random, "uniform", lambda low, high: lock.unlink() or 0)
    git.run(repo, "branch", "new")
    assert git.commit_of(repo, "new") == git.commit_of(repo, "main")
