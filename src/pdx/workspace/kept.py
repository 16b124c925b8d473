"""Which kept worktrees need another look, so that a sweep runs no git for those at rest."""

import os
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from pdx.domain.errors import PdxError
from pdx.store.records import worktrees
from pdx.store.records.worktrees import Worktree
from pdx.store.transaction import Tx
from pdx.workspace import git, trunk

# In a worktree's own git dir. Any commit, switch, reset, stash or rebase changes one of them.
_OWN = (".", "HEAD", "index", "logs/HEAD", "reftable")

_Branches = dict[str, str]


@dataclass
class Kept:
    """What the last sweep saw. Losing it costs one look at each worktree."""

    # By scope, the longest unchecked first.
    _marks: dict[str, Hashable] = field(default_factory=dict)
    _repos: dict[Hashable, tuple[Hashable, _Branches]] = field(default_factory=dict)
    _stamps: dict[Path, Hashable] = field(default_factory=dict)
    _holding: dict[Path, Hashable] = field(default_factory=dict)
    # Folders that could not be recorded as worktrees, as they were then.
    _strays: dict[Path, Hashable] = field(default_factory=dict)

    def begin(self, idle: list[Worktree]) -> None:
        still = {each.scope_id for each in idle if each.kept_reason}
        # No mark shows an edit deep in a worktree, so each sweep looks at one whatever it shows.
        self._marks = dict([each for each in self._marks.items() if each[0] in still][1:])
        self._stamps = {repo: _refs(repo) for repo in {each.repo for each in idle}}

    def has_changed(
        self,
        worktree: Worktree,
        stored: Hashable,
        trunk_key: Hashable,
        tips: Callable[[], list[str]],
    ) -> bool:
        """Since it was last asked about. `trunk_key` tells apart the trunks of one repo."""
        own = git.linked_dir(worktree.path)
        files = [worktree.path, *(own / name for name in _OWN if own)]
        unmerged = self._unmerged(worktree.repo, trunk_key, tips).get(worktree.branch)
        mark = (stored, trunk_key, unmerged, *map(_stamp, files))
        if self._marks.get(worktree.scope_id) == mark:
            return False
        self._marks.pop(worktree.scope_id, None)
        self._marks[worktree.scope_id] = mark
        return True

    def have_moved(self, repos: set[Path]) -> set[Path]:
        """Those of the repos with held work in which a ref has moved since the last sweep."""
        before, self._holding = self._holding, {repo: _refs(repo) for repo in repos}
        return {repo for repo in repos if before.get(repo) != self._holding[repo]}

    def is_new(self, stray: Path) -> bool:
        before, self._strays[stray] = self._strays.get(stray), _link(stray)
        return before != self._strays[stray]

    def _unmerged(
        self, repo: Path, trunk_key: Hashable, tips: Callable[[], list[str]]
    ) -> _Branches:
        """Our branches that trunk lacks, with their commits: one question for a whole repo."""
        stamp, found = self._repos.get((repo, trunk_key), (None, {}))
        if stamp != self._stamps[repo]:
            found = {}
            with suppress(PdxError, OSError):
                flags = [f"--no-merged={tip}" for tip in tips()]
                form = "--format=%(refname:lstrip=2) %(objectname)"
                listed = git.run(repo, "for-each-ref", form, *flags, f"refs/heads/{trunk.OURS}")
                found = dict(line.split(" ") for line in listed.split("\n") if line)
            self._repos[repo, trunk_key] = (self._stamps[repo], found)
        return found


def stored(tx: Tx, worktree: Worktree) -> Hashable:
    """All that the store adds to why a worktree is kept."""
    scope_id = worktree.scope_id
    return (
        replace(worktree, kept_reason=None),
        tuple(worktrees.landings(tx, scope_id)),
        tuple(worktrees.tasks_with(tx, scope_id, "failed", "dead_letter")),
        tuple(worktrees.tasks_with(tx, scope_id, "queued")),
    )


def _refs(repo: Path) -> Hashable:
    """git moves a ref by renaming a file, which shows on the folder."""
    root = git.main_checkout(repo)
    own = git.linked_dir(root) or (root / ".git" if (root / ".git").is_dir() else root)
    common = git.common_dir(own)
    folders = [Path(folder) for folder, _, _ in os.walk(common / "refs")]
    return tuple(map(_stamp, (common / "packed-refs", common / "reftable", *folders)))


def _link(stray: Path) -> Hashable:
    own = git.linked_dir(stray)
    return _stamp(stray), own and _stamp(own)


def _stamp(path: Path) -> Hashable:
    try:
        found = os.stat(path)
    except OSError:
        return None
    return found.st_ino, found.st_size, found.st_mtime_ns
