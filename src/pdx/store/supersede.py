"""Replacing a task with a better one, which takes its place in the graph."""

from dataclasses import dataclass

from pdx.domain.errors import Invalid
from pdx.domain.moves import CANCEL
from pdx.domain.records import BROKEN, Origin, Task
from pdx.store import enqueue
from pdx.store.graph import alerts, blockers, branches, caps, edges, moves, priorities
from pdx.store.landing import held
from pdx.store.messaging import forwarding
from pdx.store.records import local_work, runs, tasks, validation
from pdx.store.transaction import Tx


@dataclass(frozen=True)
class Superseded:
    task: Task
    old_task_id: str
    # The queued dependents that now wait for the replacement.
    retargeted: list[str]


def supersede(
    tx: Tx,
    *,
    run_id: str,
    task_id: str,
    reason: str,
    body: str,
    title: str | None = None,
    scope_id: str | None = None,
    capability: str | None = None,
    origin: Origin = "agent",
) -> Superseded:
    """The replacement inherits whatever is not given."""
    run, old = runs.live(tx, run_id), tasks.get(tx, task_id)
    validation.wording(tx, "reason", reason)
    edges.refuse_superseded(tx, old.id)
    if old.status not in ("queued", *BROKEN):
        raise Invalid(
            f"{old.id} is {old.status}, so it cannot be superseded. "
            "That needs a task that is queued, failed, dead_letter or cancelled."
        )
    # One that was stored before the limit was set is inherited whole.
    checked = validation.fitted(tx, old.title) if title is None else title
    title = old.title if title is None else title
    capability = old.capability if capability is None else capability
    scope_id = old.scope_id if scope_id is None else scope_id
    scope = enqueue.admit(tx, run, origin, scope_id, capability, checked, body)
    dependents = _movable_dependents(tx, old, scope.id)
    _, depth = caps.place(tx, run, origin, capability, old.chain_id)

    with tx.savepoint():
        new = tasks.insert(
            tx,
            run_id=run.id,
            scope_id=scope.id,
            capability=capability,
            title=title,
            body=body,
            origin=origin,
            chain_id=old.chain_id,
            depth=depth,
            max_attempts=old.max_attempts,
            priority=old.own_priority,
        )
        held.inherit(tx, new.id, [old.id])
        local_work.carry_on(tx, new.id, [old.id])
        _take_place(tx, old, new, dependents, run.id, reason)
    return Superseded(tasks.get(tx, new.id), old.id, dependents)


def _movable_dependents(tx: Tx, old: Task, scope_id: str) -> list[str]:
    found = (tasks.get(tx, task_id) for task_id in edges.sources(tx, old.id, "after", "gate"))
    waiting = [task for task in found if task.status != "cancelled"]
    for task in waiting:
        if task.status != "queued":
            raise Invalid(
                f"{task.id} depends on {old.id} and is {task.status}, so it cannot move to a "
                "replacement. Queue new work instead."
            )
    if waiting and scope_id != old.scope_id:
        raise Invalid(
            f"{waiting[0].id} waits for {old.id}, so the replacement must stay in {old.scope_id}. "
            "Leave out --scope, or cancel the dependents first."
        )
    return [task.id for task in waiting]


def _take_place(
    tx: Tx, old: Task, new: Task, dependents: list[str], run_id: str, reason: str
) -> None:
    branches.substitute(tx, old.id, new.id, run_id)
    tx.insert(
        "task_supersessions",
        old_task_id=old.id,
        new_task_id=new.id,
        created_by_run_id=run_id,
        reason=reason,
        created_at=tx.stamp,
    )
    waits = [edge for edge in edges.outgoing(tx, old.id) if edge.kind in ("after", "gate")]
    edges.insert(tx, new.id, waits, run_id)
    edges.follow_replacements(tx, new.id)
    for dependent in dependents:
        edges.retarget(tx, dependent, old.id, new.id)
    edges.refuse_cycle(tx, new.id)
    forwarding.follow_replacement(tx, old.id, new.id)
    blockers.recount(tx, new.id)
    priorities.refresh(tx, new.id)
    priorities.refresh(tx, old.id)
    if old.status == "queued":
        old = moves.apply(tx, old, CANCEL, actor_run_id=run_id, reason=reason)
    tasks.record(
        tx,
        "task.superseded",
        old,
        actor_run_id=run_id,
        new_task_id=new.id,
        reason=reason,
        retargeted_dependent_task_ids=dependents,
    )
    alerts.retire_repairs(tx, old.id, "superseded")
