"""Ways to put a commit on trunk past its check, and past a hold. Classified, never run."""

import pytest

from pdx.config.load import load
from pdx.domain.records import Scope
from pdx.gate.policy import judge_shell
from pdx.gate.situation import Situation


@pytest.fixture
def worktree(box):
    """The person's checkout is off trunk, so git would let the worktree take it."""
    repo, path = box.repo(), box.paths.worktrees / "fix"
    box.git(repo, "switch", "-c", "mine")
    box.git(repo, "worktree", "add", "-b", "pdx/fix", path)
    return path


def rules(box, place, lines, kind="worktree"):
    parent = str(box.root / "repo") if kind == "worktree" else None
    where = Situation.of(load(box.paths), "war", Scope(f"{kind}:{place}", kind, str(place), parent))
    return {line: judge_shell(where, line, where.root).rule for line in lines}


def test_a_worktree_does_not_move_trunk_unasked(box, worktree):
    lines = [
        "git switch main && git commit -am Fix",
        "git checkout main; git merge pdx/fix",
        "git checkout main && git checkout pdx/fix a.py && git commit -m Fix",
        "git switch main && git reset --hard pdx/fix",
        "git symbolic-ref HEAD refs/heads/main && git commit -m Fix",
        "git worktree add sub main && git -C sub cherry-pick pdx/fix",
        "git rebase pdx/fix main",
        "git branch -M main",
        "git branch -C pdx/fix main",
        "git fetch . HEAD:main",
        'git fetch "$PWD" +pdx/fix:refs/heads/main',
        "git checkout -B main",
        "git switch -C main topic",
    ]
    assert rules(box, worktree, lines) == dict.fromkeys(lines, "skips-landing")


def test_it_may_read_trunk_and_build_on_it(box, worktree):
    lines = [
        "git commit -am Fix",
        "git merge main && git rebase main && git rebase --onto main HEAD~2",
        "git switch main && pytest; git switch pdx/fix && git commit -am Fix",
        "git checkout main a.py && git commit -m Back",
        "git switch --detach main && git cherry-pick pdx/fix",
        "git switch -C topic main && git commit -am Fix",
        "git fetch origin main:main",
        "git fetch . main:topic",
        "git init /tmp/toy && cd /tmp/toy && git checkout -B main && git commit -m Start",
    ]
    assert rules(box, worktree, lines) == dict.fromkeys(lines, "ordinary")


@pytest.mark.parametrize("trunk", ["main", "develop"])
def test_a_switch_in_an_earlier_call_counts(box, worktree, trunk):
    box.write_config("supervisor.toml", {"landing": {"trunk": trunk}})
    box.git(worktree, "switch", "-C", trunk)
    assert [*rules(box, worktree, ["git commit -am Fix"]).values()] == ["skips-landing"]


@pytest.mark.parametrize(("hold", "rule"), [(False, "ordinary"), (True, "skips-landing")])
def test_in_the_persons_checkout_a_commit_is_the_job_unless_the_repo_is_held(box, hold, rule):
    repo = box.repo()
    box.write_config("supervisor.toml", {"landing": {"repos": {str(repo): {"hold": hold}}}})
    assert [*rules(box, repo, ["git commit -am Fix"], "repo").values()] == [rule]
