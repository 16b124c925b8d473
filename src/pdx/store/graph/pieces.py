"""A piece of work: the tasks that stand or fall together, found from any one of them."""

from collections.abc import Iterable
from dataclasses import dataclass

from pdx.domain.errors import Invalid
from pdx.domain.graph import walk
from pdx.domain.records import HELD, Task
from pdx.domain.roles import ESCALATE
from pdx.store.graph import edges
from pdx.store.records import local_work, tasks, worktrees
from pdx.store.transaction import Tx


@dataclass(frozen=True)
class Piece:
    # Oldest first, with its alerts and the tasks that were superseded.
    tasks: list[Task]
    # Its land tasks that were not superseded, whatever their status.
    lands: list[Task]
    # The scopes of its worktrees.
    worktree_ids: list[str]

    @property
    def first(self) -> Task:
        return self.tasks[0]

    @property
    def ids(self) -> list[str]:
        return [task.id for task in self.tasks]


def of(tx: Tx, task_id: str) -> Piece:
    """The task, what shares its landing, all that they queued, and what led only to them."""
    core = _core(tx, _subject(tx, task_id))
    inside = set(_with_effects(tx, core))
    while causes := {cause for id in core for cause in causes_of(tx, id)} - inside:
        core = [each for cause in causes for each in _core(tx, cause)]
        wider = set(_with_effects(tx, core))
        others = wider - inside - set(core)
        if len(causes) > 1 or any(tasks.get(tx, id).capability != ESCALATE for id in others):
            break
        inside |= wider
    return _piece(tx, inside)


def request(tx: Tx, task_id: str) -> Task:
    """What was asked for from outside, even if it was then split into several pieces."""
    above = walk([_subject(tx, task_id)], lambda id: [*_mates(tx, id), *causes_of(tx, id)])
    return _in_order(tx, above)[0]


def lands(tx: Tx, task_id: str) -> list[Task]:
    """The land tasks that a person means by this task, oldest first."""
    latest = edges.canonical(tx, _subject(tx, task_id))
    if _landed_scope(tx, latest):
        return [tasks.get(tx, latest)]
    return _piece(tx, _core(tx, latest)).lands or of(tx, latest).lands


def worktrees_of(tx: Tx, task_id: str) -> list[str]:
    """The scopes of the worktrees that a person means by this task, oldest first."""
    return _piece(tx, _core(tx, _subject(tx, task_id))).worktree_ids or of(tx, task_id).worktree_ids


def at_hand(tx: Tx, task_id: str) -> Task:
    """The task that a person's words are for: this one, or else what its piece does next."""
    named = tasks.get(tx, edges.canonical(tx, task_id))
    if named.status != "done" and not _landed_scope(tx, named.id):
        return named
    left = [
        task
        for task in of(tx, named.id).tasks
        if is_unfinished(tx, task)
        and task.capability != ESCALATE
        and not tx.rules.verifies(task.capability)
        and not _landed_scope(tx, task.id)
    ]
    found = [task for task in left if task.status in HELD or not task.blockers] or left[:1]
    if len(found) > 1:
        choices = ", ".join(task.id for task in found)
        raise Invalid(f"{named.id} was split into several tasks. Name one of them: {choices}")
    if not found:
        raise over(tx, named.id)
    return found[0]


def is_unfinished(tx: Tx, task: Task) -> bool:
    """It is open, or broke and has been neither replaced nor given up."""
    return task.status not in ("done", "cancelled") and not edges.replacement(tx, task.id)


def over(tx: Tx, task_id: str) -> Invalid:
    """The refusal for work that no agent will take up again, with what can still be done."""
    task, landings = tasks.get(tx, task_id), lands(tx, task_id)
    if any(is_unfinished(tx, land) for land in landings):
        return Invalid(
            f"The work of {task.id} is done, and only its landing is left. To have it changed, "
            f'run: pdx send-back {task.id} "COMMENT"'
        )
    records = [worktrees.landing(tx, land.id) for land in landings if land.status == "done"]
    for record in filter(None, reversed(records)):
        if record.landed_at:
            commit = (record.merge_commit or "")[:12]
            return Invalid(
                f"The work of {task.id} has already landed, as {commit}. "
                f"To revert it, run: pdx undo {task.id}"
            )
        if record.pull_request_url:
            return Invalid(
                f"The work of {task.id} is already a pull request. "
                f"Change or close it there: {record.pull_request_url}\n"
                f'To have War change it, run: pdx send-back {task.id} "COMMENT"'
            )
    if task.status == "cancelled":
        return Invalid(f"{task.id} is cancelled. To run it again: pdx task replay {task.id}")
    return Invalid(f"{task.id} is {task.status}, and nothing follows it. Queue more with: pdx add")


def note_causes(tx: Tx, task_id: str, causes: Iterable[str]) -> None:
    distinct = list(dict.fromkeys(causes))
    for cause in distinct:
        tx.insert("task_causes", task_id=task_id, cause_task_id=cause)
    local_work.carry_on(tx, task_id, distinct)


def _piece(tx: Tx, ids: Iterable[str]) -> Piece:
    members = _in_order(tx, ids)
    landed = {task.id: _landed_scope(tx, task.id) for task in members}
    places = (landed[task.id] or task.scope_id for task in members)
    return Piece(
        members,
        [task for task in members if landed[task.id] and not edges.replacement(tx, task.id)],
        [place for place in dict.fromkeys(places) if place.startswith("worktree:")],
    )


def _in_order(tx: Tx, ids: Iterable[str]) -> list[Task]:
    return sorted((tasks.get(tx, id) for id in ids), key=lambda task: task.seq)


def _subject(tx: Tx, task_id: str) -> str:
    """An alert stands for the task that broke."""
    broken = (e.target_task_id for e in edges.outgoing(tx, task_id) if e.kind == "repair")
    return next(broken, task_id)


def _core(tx: Tx, task_id: str) -> list[str]:
    return list(walk([task_id], lambda id: _mates(tx, id)))


def _with_effects(tx: Tx, ids: Iterable[str]) -> Iterable[str]:
    return walk(ids, lambda id: [*_mates(tx, id), *_effects(tx, id)])


def causes_of(tx: Tx, task_id: str) -> list[str]:
    sql = "SELECT cause_task_id FROM task_causes WHERE task_id = ?"
    return [row[0] for row in tx.all(sql, (task_id,))]


def _effects(tx: Tx, task_id: str) -> list[str]:
    rows = tx.all(
        """SELECT task_id FROM task_causes WHERE cause_task_id = :id UNION ALL
           SELECT task_id FROM task_edges WHERE target_task_id = :id AND kind = 'repair'""",
        {"id": task_id},
    )
    return [row[0] for row in rows]


def _mates(tx: Tx, task_id: str) -> list[str]:
    """Its other versions, and the tasks that make or land the same change."""
    versions = filter(None, (edges.replaced(tx, task_id), edges.replacement(tx, task_id)))
    landed = _landed_scope(tx, task_id)
    scope_id = landed or tasks.get(tx, task_id).scope_id
    if worktrees.get(tx, scope_id):
        sql = """SELECT id FROM tasks WHERE scope_id = :scope
                 UNION ALL SELECT task_id FROM landings WHERE scope_id = :scope"""
    # A worktree that the person made sees many changes, each gathered by its landing's gate edges.
    elif landed:
        sql = """SELECT t.id FROM task_edges e
                 JOIN branch_members m ON m.root_task_id = e.target_task_id
                 JOIN tasks t ON t.id = m.canonical_task_id
                 WHERE e.task_id = :id AND e.kind = 'gate' AND +t.scope_id = :scope"""
    else:
        sql = """SELECT l.task_id FROM branch_members m
                 JOIN task_edges e ON e.target_task_id = m.root_task_id AND e.kind = 'gate'
                 JOIN landings l ON l.task_id = e.task_id
                 WHERE m.canonical_task_id = :id AND +l.scope_id = :scope"""
    return [*versions, *(row[0] for row in tx.all(sql, {"id": task_id, "scope": scope_id}))]


def _landed_scope(tx: Tx, task_id: str) -> str | None:
    """The worktree of a land task. A replacement has no record of its own until Hope claims it."""
    versions = edges.versions(tx, task_id)
    return next((found.scope_id for id in versions if (found := worktrees.landing(tx, id))), None)
