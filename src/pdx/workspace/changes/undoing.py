"""Queueing the revert of a change that has landed. Hope makes it, and no model is called."""

from pdx.config.load import Config
from pdx.domain.errors import Invalid
from pdx.domain.records import SYSTEM_RUN, Origin, Task
from pdx.store.db import Store
from pdx.store.graph import edges
from pdx.store.landing import held
from pdx.store.records import tasks, validation, worktrees
from pdx.store.records.worktrees import Landing
from pdx.store.transaction import Tx
from pdx.workspace import git, land_tasks, work
from pdx.workspace.changes import finding, reverting
from pdx.workspace.changes.deciding import origin_of
from pdx.workspace.changes.finding import Found
from pdx.workspace.settings import settings_for
from pdx.workspace.target import Target


def undo(store: Store, config: Config, task_id: str, run_id: str = SYSTEM_RUN) -> list[Task]:
    """A land task for each change of the work that has landed, the latest change first."""
    with store.read() as tx:
        origin = origin_of(tx, run_id, "undo a change")
        standing = _standing(tx, finding.require(tx, task_id))
    for found, record in standing:
        _require_on_trunk(config, found, record)
    queued: list[Task] = []
    with store.write() as tx:
        # Asked again, since another undo may have been queued while git ran.
        for found, record in _standing(tx, [found for found, _ in standing]):
            queued.append(_queue(tx, config, found, record, queued[-1:], run_id, origin))
    return queued


def _standing(tx: Tx, found: list[Found]) -> list[tuple[Found, Landing]]:
    arrived = [(each, each.record) for each in found if each.record and each.has_arrived]
    if not arrived:
        last = found[-1]
        live = last.land if last.status not in ("done", "cancelled") else None
        drop = f" To stop it: pdx task drop {live.id}" if live else ""
        raise Invalid(f'"{last.title}" has not landed, so there is nothing to undo.{drop}')
    undone = [_undo_of(tx, record.task_id) for _, record in arrived]
    if all(undone) and (by := undone[-1]):
        title = arrived[-1][0].title
        if by.status == "done":
            raise Invalid(f'"{title}" is already undone. To bring it back: pdx undo {by.id}')
        raise Invalid(f'"{title}" is already being undone. See how far it is: pdx show {by.id}')
    left = [each for each, by in zip(arrived, undone, strict=True) if by is None]
    return sorted(left, key=lambda each: worktrees.landed_order(tx, each[1].task_id), reverse=True)


def _undo_of(tx: Tx, land_id: str) -> Task | None:
    """The land task that reverts this one, unless it was dropped or has been undone in turn."""
    for record in reversed(worktrees.undos(tx, land_id)):
        task = land_tasks.land_tasks(tx, record.scope_id)[-1]
        again = _undo_of(tx, edges.canonical(tx, task.id))
        if task.status != "cancelled" and not (again and again.status == "done"):
            return task
    return None


def _require_on_trunk(config: Config, found: Found, record: Landing) -> None:
    repo = found.repo
    target = Target.of(config.paths, repo, settings_for(config, found.directory))
    merged, url = git.commit_of(repo, str(record.merge_commit)), record.pull_request_url
    if merged is None:
        raise Invalid(f'{repo} no longer has the commit of "{found.title}". Revert it by hand.')
    base = git.run(repo, "rev-parse", reverting.before(record))
    if not git.run(repo, "diff-tree", "--name-only", base, merged):
        raise Invalid(f'"{found.title}" changed nothing, so there is nothing to undo.')
    if _is_on(target, target.tip(), record, base) or _is_on(target, target.latest(), record, base):
        return
    fix = f"Close its pull request instead: {url}" if url else "Someone has taken it off."
    raise Invalid(f'"{found.title}" is not on {target.label}, so there is nothing to undo. {fix}')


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
    found: Found,
    undone: Landing,
    after: list[Task],
    run_id: str,
    origin: Origin,
) -> Task:
    title = f'Revert "{found.title}"'
    scope = work.plan_worktree(tx, config.paths, work.scope_at(tx, found.directory), title)
    land = work.enqueue(
        tx,
        config.paths,
        run_id=run_id,
        origin=origin,
        scope_id=scope.id,
        capability=land_tasks.LAND,
        title=validation.fitted(tx, land_tasks.TITLE_PREFIX + title),
        body=f"Revert what {undone.task_id} landed, in {scope.id}.",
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
