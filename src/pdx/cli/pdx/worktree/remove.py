from typing import NotRequired, TypedDict

from pdx.cli.shared import context, output
from pdx.cli.shared.caller import require_person
from pdx.cli.shared.opening import ready_store
from pdx.cli.shared.worktree_lookup import Name, find
from pdx.workspace import git, worktrees


class Answer(TypedDict):
    removed: str
    kept_branch: str | None
    saved_branches: NotRequired[list[str]]


def command(name: Name, as_json: output.Json = False) -> None:
    """Remove a worktree that is clean and idle.

    Commits that have not landed stay on its branch.

    Example:
      pdx worktree remove round-cart-totals
    """
    require_person("remove a worktree")
    store = ready_store()
    with store.read() as tx:
        worktree = find(tx, name)
    worktrees.remove(store, context.config(), worktree)
    kept = worktree.repo.is_dir() and git.commit_of(worktree.repo, f"refs/heads/{worktree.branch}")
    saved = worktrees.saved_branches(worktree)
    if as_json:
        answer = Answer(removed=str(worktree.path), kept_branch=worktree.branch if kept else None)
        if saved:
            answer["saved_branches"] = saved
        output.ok(**answer)
        return
    output.say(f"Removed {worktree.path}.")
    if kept:
        output.say(f"Its commits are kept on the branch {worktree.branch} of {worktree.repo}.")
    if saved:
        output.say(f"What only its clone had is saved there as: {', '.join(saved)}")
