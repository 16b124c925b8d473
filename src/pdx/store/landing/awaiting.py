"""With `wait_for_merge`, a land task is queued and parked until its pull request is merged.

So it takes no slot and spends no attempt, and what was queued after it simply waits for it.
"""

from pdx.domain.records import Task
from pdx.store.records import tasks, worktrees
from pdx.store.transaction import Tx

REASON = "waits for its pull request to be merged"


def begin(tx: Tx, land_id: str) -> None:
    """Park a land task that Hope has just given back."""
    worktrees.note_landing(tx, land_id, wait_key=None, owed_mend=False)
    tasks.park(tx, land_id, REASON)


def is_parked(land: Task) -> bool:
    return land.status == "queued" and land.parked == REASON


def requeue(tx: Tx, land_id: str) -> None:
    """Give it back to Hope, who parks it again once she has pushed."""
    if is_parked(tasks.get(tx, land_id)):
        tasks.park(tx, land_id, None)
