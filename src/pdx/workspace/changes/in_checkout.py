"""The commits of work that had no worktree: those made in the person's checkout while it ran.

The reflog tells a commit that was made there from one that was landed or pulled meanwhile. Nothing
tells the agent's from one that the person made there at the same time.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from pdx.domain.records import Task
from pdx.domain.roles import ESCALATE
from pdx.store.db import Store
from pdx.store.graph import pieces
from pdx.store.landing import stays
from pdx.store.records import tasks
from pdx.workspace import git
from pdx.workspace.changes import heads

_MAKES_A_COMMIT = re.compile(r"commit|cherry-pick|revert|am:|[^:]*\((pick|reword|squash|fixup)\)")


@dataclass(frozen=True)
class Stretch:
    """Commits that follow one another."""

    task: Task
    # The folder that the task was queued in.
    directory: Path
    base: str
    tip: str
    # The short id and the subject of each, oldest first.
    commits: tuple[str, ...]


class Move(NamedTuple):
    commit: str
    at: int
    what: str


def of(store: Store, task_id: str) -> list[Stretch]:
    """Of the task and what it queued, but not what led to it. Oldest first.

    `task_id` may be a prefix.
    """
    with store.read() as tx:
        named = tasks.resolve(tx, task_id)
        piece = pieces.of(tx, named.id)
        # An alert stands for the task that broke.
        first = piece.first if named.capability == ESCALATE else named
        worked = [
            (task, directory, stay)
            for task in piece.tasks
            if task.seq >= first.seq and (directory := heads.directory_of(task))
            for stay in stays.of(tx, task.id)
        ]
    found: list[Stretch] = []
    for task, directory, stay in sorted(worked, key=lambda each: each[2].began):
        for one in _commits(task, directory, stay):
            if found and found[-1].tip == one.base:
                last = found.pop()
                one = replace(one, base=last.base, commits=last.commits + one.commits)
            found += [] if any(set(one.commits) <= set(e.commits) for e in found) else [one]
    return found


def _commits(task: Task, directory: Path, stay: stays.Stay) -> Iterator[Stretch]:
    moves = reflog(directory)
    during = [move for move in moves if int(stay.began) <= move.at <= (stay.ended or move.at)]
    made = {move.commit for move in during if _MAKES_A_COMMIT.match(move.what)}
    if not made:
        return
    before = stay.before or next((m.commit for m in moves if m.at < int(stay.began)), None)
    walk = (stay.after or during[0].commit, *[f"^{before}"] * bool(before))
    flags = ("--first-parent", "--reverse", "--ignore-missing", "--no-show-signature")
    for line in git.run(directory, "log", *flags, "--format=%H %P%x00%h %s", *walk).split("\n"):
        ids, _, named = line.partition("\0")
        if (commit := ids.partition(" ")[0]) in made:
            # A repo's first commit is compared with the empty tree.
            parents = ids.split()[1:] or [git.run(directory, "mktree", stdin=b"")]
            yield Stretch(task, directory, parents[0], commit, (named,))


def reflog(directory: Path, most: int | None = None) -> list[Move]:
    """Newest first."""
    if git.top_level(directory) is None or git.commit_of(directory, "HEAD") is None:
        return []
    flags = ("--walk-reflogs", "--no-show-signature", "--date=unix", "--format=%H %gd %gs")
    said = git.run(directory, "log", *[f"-{most}"] * bool(most), *flags, "HEAD", "--")
    found = re.findall(r"(?m)^(\w+) HEAD@\{(\d+)\} (.*)", said)
    return [Move(commit, int(at), what) for commit, at, what in found]
