"""A worktree as a person names it, and as JSON."""

from typing import Annotated, TypedDict

import typer

from pdx.domain.errors import Invalid, NotFound
from pdx.store.records import scopes, worktrees
from pdx.store.records.worktrees import Worktree
from pdx.store.transaction import Tx

Name = Annotated[
    str, typer.Argument(metavar="NAME", help="Its folder, its branch, or a unique part of either.")
]


class WorktreeShape(TypedDict):
    name: str
    path: str
    repo: str
    branch: str
    scope_id: str
    state: worktrees.State
    in_use: bool
    kept_reason: str | None


def find(tx: Tx, name: str) -> Worktree:
    path = scopes.real_path(name)
    found = [
        each
        for each in worktrees.listing(tx)
        if name in each.path.name or name in each.branch or path == str(each.path)
    ]
    if not found:
        raise NotFound(f"There is no worktree {name[:80]!r}. See them with: pdx worktree list")
    if len(found) > 1:
        names = ", ".join(each.path.name for each in found[:5])
        raise Invalid(f"{name!r} fits more than one worktree ({names}). Give more of the name.")
    return found[0]


def shape(tx: Tx, worktree: Worktree) -> WorktreeShape:
    in_use = worktrees.in_use(tx, worktree.scope_id)
    return {
        "name": worktree.path.name,
        "path": str(worktree.path),
        "repo": str(worktree.repo),
        "branch": worktree.branch,
        "scope_id": worktree.scope_id,
        "state": worktree.state,
        "in_use": in_use,
        "kept_reason": None if in_use else worktree.kept_reason,
    }
