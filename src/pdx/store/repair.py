"""Cancelling work, and putting broken work back in the queue."""

from pdx.domain.errors import Invalid
from pdx.domain.moves import CANCEL, REPLAY
from pdx.domain.records import SYSTEM_RUN, Edge, Task
from pdx.domain.roles import PANDORA
from pdx.store.graph import alerts, blockers, branches, edges, fencing, moves
from pdx.store.records import runs, scopes, tasks, validation
from pdx.store.transaction import Tx


def cancel(tx: Tx, run_id: str, task_id: str, reason: str) -> Task:
    """Raises no alert, and leaves the task's dependents waiting."""
    run, task = runs.live(tx, run_id), tasks.get(tx, task_id)
    validation.wording(tx, "reason", reason)
    cancelled = moves.apply(tx, task, CANCEL, actor_run_id=run.id, reason=reason)
    alerts.retire_repairs(tx, task.id, "cancelled")
    return cancelled


def replay(tx: Tx, run_id: str, task_id: str, token: int, reason: str) -> tuple[Task, Task]:
    """Pandora's replay, with the token of the Repair Alert that she holds. Returns both tasks."""
    run, task = runs.live(tx, run_id), tasks.get(tx, task_id)
    if run.agent != PANDORA:
        raise Invalid(f"Only Pandora may replay a task, and {run.id} is {run.agent}. Escalate.")
    if not run.task_id or Edge("repair", task.id) not in edges.outgoing(tx, run.task_id):
        raise Invalid(
            f"{run.id} does not hold a Repair Alert for {task.id}. Claim that alert first, "
            f"or run: pdx task replay {task.id} --reason TEXT"
        )
    fencing.held(tx, run.id, run.task_id, token)
    return _requeue(tx, task, run.id, reason), tasks.get(tx, run.task_id)


def replay_by_person(tx: Tx, task_id: str, reason: str) -> Task:
    return _requeue(tx, tasks.get(tx, task_id), SYSTEM_RUN, reason)


def _requeue(tx: Tx, task: Task, actor_run_id: str, reason: str) -> Task:
    validation.wording(tx, "reason", reason)
    moves.require(task, REPLAY)
    edges.refuse_superseded(tx, task.id)
    validation.claimed_by_someone(tx, task.capability)
    scopes.active(tx, task.scope_id)
    with tx.savepoint():
        edges.follow_replacements(tx, task.id)
        edges.refuse_cycle(tx, task.id)
    branches.rejoin(tx, task.id)
    blockers.recount(tx, task.id)
    moves.apply(tx, task, REPLAY, actor_run_id=actor_run_id, attempts=0, result={}, reason=reason)
    outcome = {"resolution": "replayed", "target_task_id": task.id, "reason": reason}
    alerts.settle_repairs(tx, task.id, actor_run_id, outcome)
    return tasks.get(tx, task.id)
