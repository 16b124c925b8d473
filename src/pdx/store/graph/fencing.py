"""Only the run that holds a task, with the current fencing token, may write to it."""

from pdx.domain.errors import StaleToken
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
