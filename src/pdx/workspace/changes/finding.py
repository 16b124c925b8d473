"""From any task of a piece of work to its changes: one for each worktree and landing."""

from dataclasses import dataclass
from pathlib import Path

from pdx.domain.errors import Invalid
from pdx.domain.records import HELD, Task
from pdx.domain.text import one_line
from pdx.store.graph import pieces
from pdx.store.landing import awaiting, held
from pdx.store.records import scopes, tasks, worktrees
from pdx.store.records.worktrees import Landing, Worktree
from pdx.store.transaction import Tx
from pdx.workspace import git, land_tasks

NO_COMMITS = ", or has made a commit in your checkout"


@dataclass(frozen=True)
class Found:
    title: str
    # The worktree's.
    scope_id: str
    # The folder of the person's checkout that the work was queued in.
    directory: Path
    # The root of the worktree, which may be gone.
    path: Path
    # None if the person made the worktree.
    ours: Worktree | None
    land: Task | None
    record: Landing | None
    held: held.Held | None
    # A run is there, or a task that can still start.
    is_in_use: bool

    @property
    def repo(self) -> Path:
        return repo_of(self.directory)

    @property
    def has_arrived(self) -> bool:
        """On trunk, or in a pull request."""
        is_over = self.status == "done" or bool(self.land and awaiting.is_parked(self.land))
        return is_over and bool(self.record and self.record.merge_commit)

    @property
    def is_proposed(self) -> bool:
        """In a pull request that is not known to be merged, with nothing more on its way there."""
        record = self.record
        return bool(
            self.has_arrived and record and record.pull_request_url and not record.landed_at
        )

    @property
    def status(self) -> str | None:
        return self.land.status if self.land else None

    @property
    def is_landing(self) -> bool:
        """Hope has it, or it waits for nothing but her."""
        ready = self.land and self.status == "queued" and not self.land.blockers
        return self.status in HELD or bool(ready and not self.held and not self.is_proposed)

    def head(self) -> str | None:
        """The newest commit of the work, if its worktree or its git branch is still there."""
        if (self.path / ".git").exists():
            return git.commit_of(self.path, "HEAD")
        return git.commit_of(self.repo, f"refs/heads/{self.ours.branch}") if self.ours else None


def repo_of(directory: Path) -> Path:
    if root := git.top_level(directory):
        return root
    raise Invalid(f"{directory} is not a git repository. Put it back.")


def of(tx: Tx, task_id: str) -> list[Found]:
    """Oldest first. `task_id` may be a prefix."""
    task = tasks.resolve(tx, task_id)
    found = _of_lands(tx, pieces.lands(tx, task.id))
    if task.capability != land_tasks.LAND:
        seen = {each.scope_id for each in found}
        # If Toil split the request, its parts have worktrees of their own.
        below = [] if any(e.has_arrived for e in found) else _parts(tx, task)
        found += [each for each in _of_lands(tx, below) if each.scope_id not in seen]
    seen = {each.scope_id for each in found}
    found += [_found(tx, id, None) for id in pieces.worktrees_of(tx, task.id) if id not in seen]
    return found


def require(tx: Tx, task_id: str, or_else: str = "") -> list[Found]:
    if found := of(tx, task_id):
        return found
    raise Invalid(
        f"{tasks.resolve(tx, task_id).id} has no change of its own: neither it nor anything that "
        f"it has queued has a worktree{or_else}. Work gets one with --land, --hold or --worktree."
    )


def _parts(tx: Tx, task: Task) -> list[Task]:
    own = pieces.lands(tx, task.id)
    ids = (id for land in own for id in land_tasks.landed_under(tx, land.id))
    piece = set(pieces.of(tx, task.id).ids)
    return [tasks.get(tx, id) for id in dict.fromkeys(ids) if id in piece]


def _of_lands(tx: Tx, lands: list[Task]) -> list[Found]:
    """A cancelled land task gives way to any that came after it in the same worktree."""
    found: dict[str, Found] = {}
    for land in lands:
        scope_id = land_tasks.scope_of(tx, land)
        if land.status == "cancelled":
            land = max(land_tasks.land_tasks(tx, scope_id), key=lambda each: each.seq)
        land = _latest_for_its_pull_request(tx, scope_id, land)
        found[land.id] = _found(tx, scope_id, land)
    return list(found.values())


def _latest_for_its_pull_request(tx: Tx, scope_id: str, land: Task) -> Task:
    """Each push to a pull request has a land task, and so has its merge. They are one change."""
    record = worktrees.landing(tx, land.id)
    if not record or not record.pull_request_url or record.landed_at or land.status != "done":
        return land
    later = [each for each in land_tasks.land_tasks(tx, scope_id) if each.seq > land.seq]
    records = filter(None, (worktrees.landing(tx, each.id) for each in later))
    merges = {each.pull_request_url: each.task_id for each in records if each.landed_at}
    if merge := merges.get(record.pull_request_url):
        return tasks.get(tx, merge)
    pushes = [each for each in later if each.id not in merges.values()]
    return _latest_for_its_pull_request(tx, scope_id, pushes[0]) if pushes else land


def _found(tx: Tx, scope_id: str, land: Task | None) -> Found:
    scope, ours = scopes.get(tx, scope_id), worktrees.get(tx, scope_id)
    there = Path(scope.canonical_path or "")
    return Found(
        land_tasks.title_of(land) if land else one_line(scope.description or there.name, 200),
        scope_id,
        Path(scope.parent_repo_path or ""),
        ours.path if ours else (there.is_dir() and git.top_level(there)) or there,
        ours,
        land,
        worktrees.landing(tx, land.id) if land else None,
        held.get(tx, land.id) if land else None,
        worktrees.in_use(tx, scope_id),
    )
