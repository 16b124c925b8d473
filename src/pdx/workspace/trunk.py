"""Which branch is a repo's trunk, and whether its checkout is on it."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from pdx.domain.errors import Invalid
from pdx.store.supervision.holdups import Holdup
from pdx.workspace import git

# Branches that the box makes. They are never the trunk.
OURS = "pdx/"
# After the name of such a branch, it starts the name of one that was saved from its clone.
SAVED = "-saved-"
_USUAL = ("main", "master", "trunk")
_REMOTE_HEAD = "refs/remotes/origin/HEAD"
_WAYS_ROUND = (
    "Or queue the work with --worktree, or set enforce_repo_root_trunk = false under "
    "[launch_preconditions] in supervisor.toml."
)


@dataclass(frozen=True)
class Refusal:
    reason: str
    # For a person: the cause and the fix.
    detail: str
    # If the cause will pass, the task waits for that and is not cancelled.
    holdup: Holdup | None = None


@dataclass(frozen=True)
class _Branches:
    local: list[str]
    current: str | None
    remote_default: str | None


def guard(repo: Path, configured: str | None = None) -> Refusal | None:
    """Why an agent may not work in this checkout, if it may not. Usually one git call."""
    where = shlex.quote(str(repo))
    try:
        branches = _branches(repo)
    except Invalid as error:
        return Refusal(
            "not_git_repository",
            f"{error.message}\nTo work there without git, set enforce_repo_root_trunk = false "
            "under [launch_preconditions] in supervisor.toml.",
        )
    current = branches.current or git.current_branch(repo)
    # A repo with no commits has only the branch that is about to be born.
    trunk = configured or _choose(repo, branches) or (None if branches.local else current)
    switch = f"Run `git -C {where} switch {shlex.quote(trunk) if trunk else 'BRANCH'}`."
    if current is None:
        return Refusal("detached_head", f"{repo} is on no branch. {switch} {_WAYS_ROUND}")
    if trunk is None:
        return Refusal("unknown_remote_default_branch", _unknown(repo))
    if current != trunk:
        return Refusal(
            "branch_mismatch",
            f"{repo} is on {current}, not on its trunk, {trunk}. {switch} {_WAYS_ROUND}",
        )
    return None


def name(repo: Path, configured: str | None = None) -> str:
    trunk = configured or _choose(repo, _branches(repo))
    if trunk is None:
        if git.commit_of(repo, "HEAD") is None:
            raise Invalid(f"{repo} has no commits yet. Make a first commit there.")
        raise Invalid(_unknown(repo))
    return trunk


def tip(repo: Path, trunk: str) -> str:
    """The trunk's commit. A clone that has no local trunk yet stands at the remote's."""
    commit = git.commit_of(repo, f"refs/heads/{trunk}")
    commit = commit or git.commit_of(repo, f"refs/remotes/origin/{trunk}")
    if commit is None:
        raise Invalid(
            f"{repo} has no branch {trunk}. Create it, or set `trunk` for this repo under "
            "[landing.repos] in supervisor.toml."
        )
    return commit


def _branches(repo: Path) -> _Branches:
    args = ("for-each-ref", "--format=%(HEAD)%(refname) %(symref)", "refs/heads", _REMOTE_HEAD)
    done = git.attempt(repo, *args)
    if "not a git repository" in done.stderr:
        raise Invalid(
            f"{repo} is not a git repository. "
            f"Run `git -C {shlex.quote(str(repo))} init` and make a first commit."
        )
    if "dubious ownership" in done.stderr:
        raise Invalid(f"git will not work in {repo}: {done.stderr.strip()}")
    if done.status != 0:
        raise git.failure(repo, args, done)
    local, current, remote_default = [], None, None
    for line in filter(None, done.stdout.split("\n")):
        ref, _, target = line[1:].partition(" ")
        if ref == _REMOTE_HEAD:
            remote_default = target.removeprefix("refs/remotes/origin/") or None
            continue
        local.append(ref.removeprefix("refs/heads/"))
        if line.startswith("*"):
            current = local[-1]
    return _Branches(local, current, remote_default)


def _choose(repo: Path, branches: _Branches) -> str | None:
    """The remote's default, else a usual name, else the only branch, else the repo's first."""
    if branches.remote_default:
        return branches.remote_default
    theirs = [branch for branch in branches.local if not branch.startswith(OURS)]
    for usual in _USUAL:
        if usual in theirs:
            return usual
    if len(theirs) < 2:
        return theirs[0] if theirs else None
    births = git.run(
        repo,
        "log",
        "--walk-reflogs",
        "--branches",
        r"--grep-reflog=^commit (initial)\|^clone: ",
        "--basic-regexp",
        "--format=%gD",
    )
    first = {line.rpartition("@{")[0].removeprefix("refs/heads/") for line in births.split("\n")}
    candidates = first.intersection(theirs)
    return candidates.pop() if len(candidates) == 1 else None


def _unknown(repo: Path) -> str:
    return (
        f"Cannot tell which branch is the trunk of {repo}: it has no origin/HEAD, and no branch "
        f"named {' or '.join(_USUAL)}. Run `git -C {shlex.quote(str(repo))} remote set-head "
        "origin --auto`, or set `trunk` for this repo under [landing.repos] in supervisor.toml."
    )
