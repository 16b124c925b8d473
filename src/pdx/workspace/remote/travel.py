"""Which work can be done on another machine."""

import os
from pathlib import Path

from pdx.domain.records import Scope
from pdx.store.records import worktrees
from pdx.store.transaction import Tx
from pdx.system.paths import Paths
from pdx.workspace import git, work


def can_travel(tx: Tx, paths: Paths, scope: Scope, capability: str) -> bool:
    """Starts no process."""
    if scope.canonical_path is None or worktrees.is_awaited(tx, scope.id):
        return True
    directory = Path(scope.canonical_path)
    root = git.top_level(directory)
    if root is None or directory.is_relative_to(paths.user.resolve()):
        return False
    # A home that is a repo of dotfiles is not what a folder of it means.
    if Path(os.path.realpath(os.path.expanduser("~"))).is_relative_to(root):
        return False
    # Only that can be given a worktree of ours, to which commits can come back.
    can_move = scope.kind == "repo" and not git.loan_file(root).exists()
    return can_move or not work.edits(capability) or tx.rules.reads_only(capability)
