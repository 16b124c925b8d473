"""The only code that changes a task's status: the row, its holder, its waiters, its event."""

import json
from collections.abc import Mapping
from typing import Any

from pdx.domain.errors import Invalid
from pdx.domain.moves import CLAIM, Move
from pdx.domain.records import HELD, TERMINAL, Task
from pdx.store.graph import blockers, priorities
from pdx.store.records import runs, tasks
from pdx.store.transaction import Tx


def require(task: Task, move: Move) -> None:
    if task.status not in move.sources:
        fix = ""
        if task.status in HELD:
            fix = f" To stop its run: pdx task kill {task.id} --reason TEXT"
        raise Invalid(
            f"{task.id} is {task.status}, so it cannot be {move.verb}. "
            f"That needs a task that is {' or '.join(move.sources)}.{fix}"
        )


def apply(
    tx: Tx,
    task: Task,
    move: Move,
    *,
    actor_run_id: str,
    run_id: str | None = None,
    attempts: int | None = None,
    result: Mapping[str, Any] | None = None,
    **payload: Any,
) -> Task:
    """`run_id` is the run that takes, keeps or loses the task. `task` must be freshly read."""
    require(task, move)
    tx.run(
        """UPDATE tasks SET status = ?, fencing_token = fencing_token + ?, attempts = ?,
               claim_sequence = claim_sequence + ?, result_json = coalesce(?, result_json),
               updated_at = ?, completed_at = ? WHERE seq = ?""",
        (
            move.target,
            move.new_token,
            task.attempts if attempts is None else attempts,
            move is CLAIM,
            None if result is None else json.dumps(result),
            tx.stamp,
            tx.stamp if move.target in TERMINAL else None,
            task.seq,
        ),
    )
    if task.status in HELD and (move.target not in HELD or move.new_token):
        runs.release(tx, task.id)
    if move.target in HELD and run_id:
        runs.hold(tx, run_id, task.id)
    if move.target == "done":
        blockers.lift(tx, task.id)
    if task.blockers or move.target == "queued":
        priorities.refresh(tx, task.id)
    moved = tasks.get(tx, task.id)
    tasks.record(
        tx,
        move.event,
        moved,
        run_id=run_id,
        actor_run_id=actor_run_id,
        previous_status=task.status,
        fencing_token=moved.fencing_token,
        **payload,
    )
    return moved
