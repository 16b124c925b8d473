"""Only the run that holds a task, with the current fencing token, may write to it."""

from pdx.domain.errors import Invalid, StaleToken
from pdx.domain.records import HELD, Run, Task
from pdx.store.records import runs, tasks
from pdx.store.transaction import Tx


def held(tx: Tx, run_id: str, task_id: str, token: int) -> tuple[Run, Task]:
    run, task = runs.get(tx, run_id), tasks.get(tx, task_id)
    if run.task_id != task.id:
        state = "another run holds it" if task.status in HELD else f"it is {task.status}"
        raise StaleToken(
            f"{run.id} does not hold {task.id}: {state}. Nothing was changed. Stop working on it."
        )
    if token != task.fencing_token:
        raise StaleToken(
            f"That is not the current fencing token of {task.id}. Nothing was changed. "
            "Use the token from your latest claim."
        )
    return run, task


def own(tx: Tx, run_id: str, task_id: str | None, token: int | None) -> tuple[str, int]:
    """Fill in the task and the token that a run left out, from the claim that it was given.

    Only where one claim can be meant. Else a late call from an earlier claim would pass as current.
    """
    if task_id is not None and token is not None:
        return task_id, token
    run = runs.get(tx, run_id)
    claims = tx.all(
        """SELECT task_id, json_extract(payload_json, '$.fencing_token') FROM events
           WHERE run_id = :run AND type IN ('task.claimed', 'task.handed_over')
           AND task_id = coalesce(:task, task_id) LIMIT 2""",
        {"run": run.id, "task": task_id},
    )
    if len(claims) == 1:
        return claims[0][0], claims[0][1] if token is None else token
    if task_id is None and run.task_id is None:
        raise Invalid(f"{run.id} holds no task. Claim one first: pithos task claim")
    if task_id is None:
        raise Invalid(f"{run.id} has claimed more than once, so name the task: {run.task_id}")
    if run.task_id != task_id:
        # `held` says why not.
        return task_id, -1
    raise Invalid(f"Add --token, with the token from your latest claim of {task_id}.")
