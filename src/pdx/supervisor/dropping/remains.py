"""What dropped work has left behind: in its worktrees, in a checkout, or on trunk."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pdx.config.load import Config
from pdx.domain.errors import PdxError
from pdx.domain.records import Task
from pdx.store import repair
from pdx.store.db import Store
from pdx.store.dropping import Stopped
from pdx.store.graph import pieces
from pdx.store.graph.pieces import Piece
from pdx.store.records import scopes, worktrees
from pdx.workspace import git
from pdx.workspace.land_tasks import LAND
from pdx.workspace.local_trunk import moving
from pdx.workspace.settings import settings_for
from pdx.workspace.target import Target

_FETCH_SECONDS = 20
_NO_EDITS = ("triage", "clarify", LAND)


@dataclass(frozen=True)
class Kept:
    """Where something that was written stays."""

    path: Path
    # None for a checkout of the person's, where the work cannot be told from theirs.
    branch: str | None = None
    commits: int = 0
    uncommitted: int = 0


def kept(store: Store, config: Config, piece: Piece, on_trunk: list[Task]) -> Iterator[Kept]:
    with store.read() as tx:
        last = {each: land for land in piece.lands for each in pieces.worktrees_of(tx, land.id)}
        arrived = {scope_id for scope_id, land in last.items() if land in on_trunk}
        writers = (t for t in piece.tasks if t.claim_sequence and t.capability not in _NO_EDITS)
        ids = dict.fromkeys([*piece.worktree_ids, *(task.scope_id for task in writers)])
        places = [(scopes.get(tx, id), worktrees.get(tx, id)) for id in ids if id not in arrived]
    for scope, ours in places:
        if ours is None:
            yield from [Kept(Path(scope.canonical_path))] if scope.canonical_path else []
        elif found := _in_worktree(config, ours, Path(scope.parent_repo_path or ours.repo)):
            yield found


def _in_worktree(config: Config, ours: worktrees.Worktree, directory: Path) -> Kept | None:
    if ours.state == "planned":
        return None
    present = (ours.path / ".git").exists()
    try:
        tip = Target.of(config.paths, ours.repo, settings_for(config, directory)).tip()
        own = [f"refs/heads/{ours.branch}", *["HEAD"] * present]
        others = filter(None, (tip, ours.base_commit))
        count = ("rev-list", "--count", "--ignore-missing", *own, "--not", *others, "--")
        commits = int(git.run(ours.path if present else ours.repo, *count))
        loose = len(git.uncommitted(ours.path)) if present else 0
    except (PdxError, OSError):
        # The drop has happened, so trouble with git must not hide where to look.
        return Kept(ours.path, ours.branch) if present else None
    place = ours.path if present else ours.repo
    return Kept(place, ours.branch, commits, loose) if commits or loose else None


def landed(store: Store, config: Config, stopped: Stopped) -> Iterator[Task]:
    cancelled = {task.id for task in stopped.cancelled}
    for land in stopped.piece.lands:
        with store.read() as tx:
            record = worktrees.landing(tx, land.id)
            parent = record and scopes.get(tx, record.scope_id).parent_repo_path
        if not (record and parent and record.merge_commit):
            continue
        if record.landed_at:
            yield land
        elif land.id in cancelled and _is_on_trunk(config, Path(parent), record.merge_commit):
            # Hope moved trunk just before she was stopped. Run again, she only records that.
            with store.write() as tx:
                repair.replay_by_person(tx, land.id, "It reached trunk before it was dropped.")
            yield land


def _is_on_trunk(config: Config, directory: Path, commit: str) -> bool:
    with suppress(PdxError, OSError):
        moving.recover(config.paths)
        repo = git.top_level(directory) or directory
        target = Target.of(config.paths, repo, settings_for(config, directory))
        return git.contains(repo, target.fetch(_FETCH_SECONDS), commit)
    return False
