"""Where work fell that had no worktree: what git saw change in the checkout while it ran."""

import math
import os
from collections.abc import Iterator
from pathlib import Path

from pdx.domain.records import Scope, Task
from pdx.domain.times import epoch
from pdx.web.changes import tree
from pdx.workspace import git
from pdx.workspace.changes import in_checkout
from pdx.workspace.changes.diffs import File

_MOST_MOVES = 1000


def of(task: Task, scope: Scope, began: float) -> tree.Tree | None:
    # Another kind of task only reads, and what changes beside it is someone else's work.
    repo = task.capability == "execute" and git.top_level(Path(scope.canonical_path or "/"))
    if not repo or git.commit_of(repo, "HEAD") is None:
        return None
    ended = epoch(task.completed_at) if task.completed_at else math.inf
    paths = {*_committed(repo, began, ended), *_uncommitted(repo, began, ended)}
    files = [File(path, None, "modified", 0, 0, False) for path in paths]
    return tree.of(repo, "HEAD", files) if files else None


def _committed(repo: Path, began: float, ended: float) -> list[str]:
    """The reflog tells a commit made here from one that was landed or pulled meanwhile."""
    commits = [
        f"{move.commit}\n"
        for move in in_checkout.reflog(repo, _MOST_MOVES)
        if move.what.startswith("commit") and began <= move.at <= ended
    ]
    names = ("diff-tree", "--stdin", "-r", "-z", "--root", "--no-commit-id", "--name-only")
    return git.run(repo, *names, stdin="".join(commits).encode()).split("\0")[:-1]


def _uncommitted(repo: Path, began: float, ended: float) -> Iterator[str]:
    for name in git.run(repo, "status", "--porcelain", "-z", "--no-renames", "-uall").split("\0"):
        path = repo / name[3:]
        # A deletion leaves its time on the folder.
        dated = next(each for each in (path, *path.parents) if os.path.lexists(each))
        if name and began <= int(dated.lstat().st_mtime) <= ended:
            yield name[3:].rstrip("/")
