"""Changing work that has not started: its words, its priority, and what holds it back."""

from pdx.domain.errors import Invalid
from pdx.domain.records import HELD, Task
from pdx.domain.text import one_line
from pdx.store.graph import alerts, blockers, edges, pieces, priorities
from pdx.store.records import local_work, tasks, validation
from pdx.store.transaction import Tx


def reword(tx: Tx, task_id: str, title: str | None, body: str | None, run_id: str) -> Task:
    """Returns the task that was changed: the one named, or else the next of its piece of work."""
    task = pieces.at_hand(tx, task_id)
    if task.status in HELD:
        raise Invalid(
            f"{task.id} is {task.status}, so its agent has already read it. "
            f'To steer it, run: pdx tell {task.id} "TEXT"'
        )
    if alerts.kind_of(tx, task.id):
        raise Invalid(f"{task.id} is a Repair Alert, which the box wrote. Name the task instead.")
    if tx.rules.verifies(task.capability):
        raise Invalid(
            f"{task.id} holds what Doubt is to judge, which the box wrote. "
            f'To tell her more, run: pdx tell {task.id} "TEXT"'
        )
    before = tasks.body(tx, task.id)
    if title is not None:
        validation.title(tx, title)
        # A task queued with only a title has that as its body, which is what its agent acts on.
        body = title if body is None and before == task.title else body
    if body is not None:
        validation.wording(tx, "body", body)
    new_title = task.title if title is None else title
    _rewrite(tx, task, new_title, before if body is None else body, run_id)
    for land in pieces.lands(tx, task.id) if title is not None else ():
        prefix, _, named = land.title.partition(": ")
        if land.status != "done" and named == one_line(task.title, 200):
            renamed = f"{prefix}: {one_line(tx.mask.text(new_title), 200)}"
            _rewrite(tx, land, renamed, tasks.body(tx, land.id), run_id)
    return tasks.get(tx, task.id)


def prioritise(tx: Tx, task_id: str, priority: int, run_id: str) -> Task:
    """Give the whole piece of work this priority. Returns the task that was named."""
    priorities.check(priority)
    piece = pieces.of(tx, task_id)
    if not any(pieces.is_unfinished(tx, task) for task in piece.tasks):
        raise pieces.over(tx, task_id)
    for task in piece.tasks:
        if task.own_priority != priority:
            tx.run("UPDATE tasks SET own_priority = ? WHERE seq = ?", (priority, task.seq))
            tx.event("edit.prioritised", task_id=task.id, actor_run_id=run_id, priority=priority)
    for task in piece.tasks:
        priorities.refresh(tx, task.id)
    return tasks.get(tx, edges.canonical(tx, task_id))


def go_ahead(tx: Tx, task_id: str, run_id: str) -> Task:
    """Stop a task waiting for what was cancelled or dropped."""
    task = pieces.at_hand(tx, task_id)
    gone = [edge for edge in edges.outgoing(tx, task.id) if blockers.is_given_up(tx, edge)]
    if not gone:
        raise Invalid(
            f"{task.id} waits for nothing that was dropped. See what it needs: pdx show {task.id}"
        )
    for edge in gone:
        edges.loosen(tx, task.id, edge, run_id)
    blockers.recount(tx, task.id)
    for edge in gone:
        priorities.refresh(tx, edge.target_task_id)
    return tasks.get(tx, task.id)


def move(tx: Tx, task_id: str, scope_id: str, land_id: str, run_id: str) -> None:
    """Put a queued task in a worktree. What was to follow it then follows its land task."""
    facts = {"previous_scope_id": tasks.get(tx, task_id).scope_id, "land_id": land_id}
    tx.run("UPDATE tasks SET scope_id = ? WHERE id = ?", (scope_id, task_id))
    for follower in edges.sources(tx, task_id, "after"):
        if tasks.get(tx, follower).status == "queued":
            edges.retarget(tx, follower, task_id, land_id)
            blockers.recount(tx, follower)
    priorities.refresh(tx, land_id)
    tx.event("edit.moved", task_id=task_id, actor_run_id=run_id, **facts)


def _rewrite(tx: Tx, task: Task, title: str, body: str, run_id: str) -> None:
    tasks.rewrite(tx, task.id, title, body)
    local_work.note_touch(tx, task, run_id)
    tx.event("edit.reworded", task_id=task.id, actor_run_id=run_id, previous_title=task.title)
