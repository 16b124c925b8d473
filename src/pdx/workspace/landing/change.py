"""All that is needed to land one task's work."""

from dataclasses import dataclass, replace
from pathlib import Path

from pdx.config.harnesses import gather
from pdx.config.sections.landing import RepoSettings
from pdx.domain.records import Task
from pdx.gate.disk import real, with_links
from pdx.store.db import Store
from pdx.store.landing import held
from pdx.store.records import worktrees
from pdx.system.files import folded
from pdx.system.paths import Paths
from pdx.workspace import git
from pdx.workspace.land_tasks import title_of
from pdx.workspace.landing import ownership, source
from pdx.workspace.landing.job import Job
from pdx.workspace.target import Target


@dataclass(frozen=True)
class Change:
    task_id: str
    title: str
    source: source.Source
    own: ownership.Own
    # With either, it stops after its check, so nothing is built on top of it.
    is_to_be_held: bool = False
    # What in it calls for a hold, even if nobody asked for one.
    why_held: str = ""
    is_to_be_verified: bool = False

    @property
    def stops(self) -> bool:
        return self.is_to_be_held or self.is_to_be_verified


def read(store: Store, target: Target, task: Task, scope_id: str, tip: str) -> Change:
    """`scope_id` is the worktree's, and `tip` is the target's."""
    work = source.find(store, scope_id)
    with store.read() as tx:
        ours = worktrees.get(tx, scope_id)
        landed = [each.source_commit for each in worktrees.landings(tx, scope_id) if each.landed_at]
        # Under store version 9, a landing whose push failed had landed on the local trunk only.
        if (mine := worktrees.landing(tx, task.id)) and mine.landed_at:
            landed.remove(mine.source_commit)
    never = [commit for commit in (ours.base_commit if ours else None, *landed) if commit]
    return Change(task.id, title_of(task), work, ownership.find(target, work, tip, never))


def with_hold(job: Job, settings: RepoSettings, work: Change, scope_id: str) -> Change:
    """The change, knowing whether it is to be held. A release is for one commit only."""
    with job.store.read() as tx:
        record = worktrees.landing(tx, work.task_id)
        wanted = settings.hold or held.is_asked_for(tx, work.task_id, scope_id)
    if record is not None and record.released_commit == work.source.commit:
        return replace(work, is_to_be_held=False)
    why = ""
    if _plants_settings(work):
        why = "changes harness settings"
    elif _changes_a_skill(work, job.config.paths):
        why = "changes a skill"
    return replace(work, is_to_be_held=wanted or bool(why), why_held=why)


def _plants_settings(work: Change) -> bool:
    """Whether confined code changed what the person's own harness would load, outside any walls."""
    if work.own.is_empty or not git.lent(work.source.worktree):
        return False
    loaded = {folded(name) for name in gather(lambda each: each.files.in_project)}
    return any(loaded.intersection(name.split("/")) for name in _changed(work))


def _changes_a_skill(work: Change, paths: Paths) -> bool:
    """People keep skills among their dotfiles, where the gate sees only a worktree's copy."""
    repo = Path(folded(real(work.source.repo)))
    places = (Path(folded(each)) for each in with_links(paths.skills))
    if work.own.is_empty or not (near := [each for each in places if _overlap(each, repo)]):
        return False
    return any(_overlap(repo / name, skill) for name in _changed(work) for skill in near)


def _overlap(one: Path, other: Path) -> bool:
    """Either way round: a skill may be a repo, and a changed link may lie on the way to one."""
    return one.is_relative_to(other) or other.is_relative_to(one)


def _changed(work: Change) -> list[str]:
    """The paths that any of its commits touches, folded."""
    commits = "".join(f"{each}\n" for each in (*work.own.commits, *work.own.merges))
    flags = ("--stdin", "--root", "-r", "-c", "-z", "--name-only", "--no-commit-id")
    changed = git.run(work.source.repo, "diff-tree", *flags, stdin=commits.encode())
    return list(filter(None, folded(changed).split("\0")))
