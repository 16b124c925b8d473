"""Queueing the revert of a change that has landed. Hope makes it, and no model is called."""

from dataclasses import dataclass
from pathlib import Path

from pdx.config.load import Config
from pdx.domain.errors import Invalid
from pdx.domain.records import HELD, SYSTEM_RUN, Origin, Task
from pdx.domain.text import one_line
from pdx.store.db import Store
from pdx.store.graph import edges
from pdx.store.landing import held
from pdx.store.records import tasks, validation, worktrees
from pdx.store.records.worktrees import Landing
from pdx.store.transaction import Tx
from pdx.workspace import git, land_tasks, work
from pdx.workspace.changes import finding, in_checkout, reverting
from pdx.workspace.changes.deciding import origin_of
from pdx.workspace.changes.in_checkout import Stretch
from pdx.workspace.settings import settings_for
from pdx.workspace.target import Target

_MOST_NAMED = 20


@dataclass(frozen=True)
class _Change:
    title: str
    directory: Path
    record: Landing
    # Of work in the person's checkout, the commits that were made there while it ran.
    commits: tuple[str, ...] = ()


def undo(store: Store, config: Config, task_id: str, run_id: str = SYSTEM_RUN) -> list[Task]:
    """A land task for each change of the work that has landed, the latest change first."""
    stretches = in_checkout.of(store, task_id)
    with store.read() as tx:
        origin = origin_of(tx, run_id, "undo a change")
        standing = _standing(tx, _changes(tx, task_id, stretches))
    for change in standing:
        _require_on_trunk(config, change)
    # The person may have made one of them.
    is_unsure = sum(len(change.commits) for change in standing) > 1
    queued: list[Task] = []
    with store.write() as tx:
        # Asked again, since another undo may have been queued while git ran.
        for change in _standing(tx, standing):
            queued.append(land := _queue(tx, config, change, queued[-1:], run_id, origin))
            if is_unsure and change.commits:
                held.mark(tx, land.id)
                worktrees.note_landing(tx, land.id, released_commit=None)
    return queued


def _changes(tx: Tx, task_id: str, stretches: list[Stretch]) -> list[_Change]:
    """The latest first."""
    found = finding.of(tx, task_id)
    dated = [
        (worktrees.landed_order(tx, record.task_id), _Change(each.title, each.directory, record))
        for each in found
        if (record := each.record) and each.has_arrived
    ]
    for each in stretches:
        task, record = each.task, reverting.of_commits(f"{each.base}..{each.tip}")
        if task.status in HELD:
            raise Invalid(f"{task.id} is still at work. Stop it first: pdx task drop {task.id}")
        change = _Change(one_line(task.title, 200), each.directory, record, each.commits)
        dated.append((worktrees.landed_order(tx, task.id), change))
    if not dated:
        last = finding.require(tx, task_id, finding.NO_COMMITS)[-1]
        live = last.land if last.status not in ("done", "cancelled") else None
        drop = f" To stop it: pdx task drop {live.id}" if live else ""
        raise Invalid(f'"{last.title}" has not landed, so there is nothing to undo.{drop}')
    return [change for _, change in sorted(dated, key=lambda each: each[0])][::-1]


def _standing(tx: Tx, changes: list[_Change]) -> list[_Change]:
    undone = [_undo_of(tx, change.record.task_id) for change in changes]
    if all(undone) and (by := undone[0]):
        title = changes[0].title
        if by.status == "done":
            raise Invalid(f'"{title}" is already undone. To bring it back: pdx undo {by.id}')
        raise Invalid(f'"{title}" is already being undone. See how far it is: pdx show {by.id}')
    return [change for change, by in zip(changes, undone, strict=True) if by is None]


def _undo_of(tx: Tx, land_id: str) -> Task | None:
    """The land task that reverts this one, unless it was dropped or has been undone in turn."""
    for record in reversed(worktrees.undos(tx, land_id)):
        task = land_tasks.land_tasks(tx, record.scope_id)[-1]
        again = _undo_of(tx, edges.canonical(tx, task.id))
        if task.status != "cancelled" and not (again and again.status == "done"):
            return task
    return None


def _require_on_trunk(config: Config, change: _Change) -> None:
    repo, record = finding.repo_of(change.directory), change.record
    target = Target.of(config.paths, repo, settings_for(config, change.directory))
    merged, url = git.commit_of(repo, str(record.merge_commit)), record.pull_request_url
    if merged is None:
        raise Invalid(f'{repo} no longer has the commit of "{change.title}". Revert it by hand.')
    base = git.run(repo, "rev-parse", reverting.before(record))
    if not git.run(repo, "diff-tree", "--name-only", base, merged):
        raise Invalid(f'"{change.title}" changed nothing, so there is nothing to undo.')
    if _is_on(target, target.tip(), record, base) or _is_on(target, target.latest(), record, base):
        return
    fix = f"Close its pull request instead: {url}" if url else "Someone has taken it off."
    if change.commits and git.contains(repo, "HEAD", merged):
        fix = f"It is only in your checkout. There, run: git revert {base[:12]}..{merged[:12]}"
    raise Invalid(f'"{change.title}" is not on {target.label}, so there is nothing to undo. {fix}')


def _is_on(target: Target, tip: str, record: Landing, base: str) -> bool:
    """As it was landed, or as the copy that a forge's squash or a person's rebase made."""
    repo, merged = target.repo, str(record.merge_commit)
    source = record.source_commit and git.commit_of(repo, record.source_commit)
    if any(git.contains(repo, tip, each) for each in (merged, source) if each):
        return True
    as_one = ("commit-tree", "--no-gpg-sign", "-m", "all", "-p", base, f"{merged}^{{tree}}")
    copies = (merged, git.run(repo, *git.identity(repo), *as_one))
    marks = (git.run(repo, "cherry", tip, each, base, timeout=git.SLOW) for each in copies)
    return any(said and "+" not in said for said in marks)


def _queue(
    tx: Tx,
    config: Config,
    change: _Change,
    after: list[Task],
    run_id: str,
    origin: Origin,
) -> Task:
    title, undone = f'Revert "{change.title}"', change.record
    what = "; ".join(change.commits[-_MOST_NAMED:]) or f"what {undone.task_id} landed"
    scope = work.plan_worktree(tx, config.paths, work.scope_at(tx, change.directory), title)
    land = work.enqueue(
        tx,
        config.paths,
        run_id=run_id,
        origin=origin,
        scope_id=scope.id,
        capability=land_tasks.LAND,
        title=validation.fitted(tx, land_tasks.TITLE_PREFIX + title),
        body=f"Revert {what}, in {scope.id}.",
        after=[task.id for task in after],
        chain="none",
        vouched=True,
    ).task
    # A person who asks for it knows the exact revert, so only a mended one is held. Hope puts her
    # commit in the place of this one.
    released = undone.merge_commit if origin == "person" else None
    worktrees.note_landing(tx, land.id, undoes=undone.task_id, released_commit=released)
    held.inherit(tx, land.id, [undone.task_id])
    tx.event("land.undo_queued", task_id=land.id, actor_run_id=run_id, undoes=undone.task_id)
    return tasks.get(tx, land.id)
