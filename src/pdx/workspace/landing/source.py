"""What a land task is to land."""

from dataclasses import dataclass
from pathlib import Path

from pdx.domain.errors import Invalid
from pdx.store.db import Store
from pdx.store.records import scopes, worktrees
from pdx.workspace import git
from pdx.workspace.landing_errors import Untidy


@dataclass(frozen=True)
class Source:
    # The root of the person's checkout.
    repo: Path
    worktree: Path
    branch: str
    # None if the branch is gone.
    commit: str | None


def find(store: Store, scope_id: str) -> Source:
    """The committed work of a worktree scope. Refuses if landing it would leave some behind."""
    with store.read() as tx:
        scope = scopes.get(tx, scope_id)
        ours = worktrees.get(tx, scope_id)
    if ours is None:
        return _of_their_worktree(Path(scope.canonical_path or ""), scope.parent_repo_path or "")
    tip = git.commit_of(ours.repo, f"refs/heads/{ours.branch}")
    if (ours.path / ".git").exists():
        head = _committed_head(ours.path)
        if names := git.unpushed_submodules(ours.path):
            raise Untidy(
                f"These submodules have commits that exist only in {ours.path}, so no other "
                f"checkout could use the result:\n\n{listed(names)}\n\nPush those commits."
            )
        # An agent may carry on under a branch name of its own, so long as nothing is dropped.
        if tip and not git.contains(ours.repo, head, tip):
            raise Untidy(
                f"The worktree {ours.path} has left {ours.branch} behind, or is in the middle of "
                f"a rebase. Finish that, or run `git switch {ours.branch}` there."
            )
        return Source(ours.repo, ours.path, ours.branch, head)
    if ours.state == "ready":
        with store.write() as tx:
            worktrees.move(tx, scope_id, "missing")
        raise Invalid(
            f"The worktree {ours.path} was deleted, with anything uncommitted in it. Its commits "
            f"are kept on the branch {ours.branch}: check that they are the whole work."
        )
    return Source(ours.repo, ours.path, ours.branch, tip)


def _of_their_worktree(directory: Path, parent: str) -> Source:
    path, repo = git.top_level(directory), git.top_level(Path(parent))
    if not directory.is_dir() or path is None or repo is None:
        raise Invalid(f"{directory} is not a git worktree of {parent}. Put it back.")
    branch = git.current_branch(path)
    if branch is None:
        raise Invalid(f"The worktree {path} is on no branch. Run `git switch -c NAME` there.")
    return Source(repo, path, branch, _committed_head(path))


def _committed_head(path: Path) -> str:
    if files := git.uncommitted(path):
        raise Untidy(
            f"The worktree {path} has uncommitted changes:\n\n{listed(files)}\n\n"
            "Commit them or remove them."
        )
    return git.run(path, "rev-parse", "HEAD")


def listed(files: list[str], limit: int = 50) -> str:
    more = [f"and {len(files) - limit} more"] if len(files) > limit else []
    return "\n".join(f"- {line}" for line in files[:limit] + more)
