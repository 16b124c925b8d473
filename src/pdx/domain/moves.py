"""Every legal change of a task's status, and the event that records it."""

from dataclasses import dataclass

from pdx.domain.records import BROKEN, HELD, TaskStatus


@dataclass(frozen=True)
class Move:
    # Completes "it cannot be ...".
    verb: str
    sources: tuple[TaskStatus, ...]
    target: TaskStatus
    event: str
    # A new fencing token makes every earlier one stale.
    new_token: bool = False


CLAIM = Move("claimed", ("queued",), "claimed", "task.claimed", new_token=True)
HEARTBEAT = Move("marked running", HELD, "running", "task.heartbeat")
HAND_OVER = Move("handed over", HELD, "claimed", "task.handed_over", new_token=True)
COMPLETE = Move("completed", HELD, "done", "task.completed")
FAIL = Move("failed", HELD, "failed", "task.failed")
INTERRUPT = Move("interrupted", HELD, "failed", "task.interrupted", new_token=True)
RECLAIM = Move("requeued", HELD, "queued", "task.reclaimed", new_token=True)
DEAD_LETTER = Move("dead-lettered", HELD, "dead_letter", "task.dead_lettered", new_token=True)
CANCEL = Move("cancelled", ("queued", "failed", "dead_letter"), "cancelled", "task.cancelled")
DROP = Move("dropped", HELD, "cancelled", "task.cancelled", new_token=True)
REPLAY = Move("replayed", BROKEN, "queued", "task.replayed", new_token=True)
# A Repair Alert whose cause has gone is done, whether or not anyone claimed it.
SETTLE = Move("settled", ("queued", *HELD), "done", "task.completed")
