from typing import TypedDict

from pdx.cli.pdx import _steering
from pdx.cli.shared import context, output, run_control
from pdx.supervisor import dropping


class KeptShape(TypedDict):
    path: str
    branch: str | None
    commits: int
    uncommitted: int


class DroppedShape(TypedDict):
    id: str
    title: str
    cancelled_task_ids: list[str]
    settled_alert_ids: list[str]
    ended_run_ids: list[str]
    removed_wakeups: list[str]
    blocked_task_ids: list[str]
    landed_task_ids: list[str]
    kept: list[KeptShape]


class Answer(TypedDict):
    dropped: list[DroppedShape]


def command(
    task: _steering.Tasks, reason: run_control.Reason = None, as_json: output.Json = False
) -> None:
    """Stop a piece of work, and all that exists only for it.

    Name any of its tasks. Its run ends, its landing, reminders and wakeups are cancelled, and its
    alerts are settled. Whatever it wrote is kept, and you are told where.

    Example:
      pdx task drop task_amber-fox --reason "We are not doing this after all."
    """
    store = context.store()
    with store.read() as tx:
        run_id = _steering.steering_run(tx, "drop work")
        why = run_control.reason_or_default(tx, reason)
    dropped = dropping.drop(store, context.paths(), task, why, run_id)
    if as_json:
        output.ok(**Answer(dropped=[_shape(each) for each in dropped]))
    else:
        output.say("\n\n".join("\n".join(dropping.describe(each)) for each in dropped))


def _shape(dropped: dropping.Dropped) -> DroppedShape:
    stopped = dropped.stopped
    return {
        "id": stopped.piece.first.id,
        "title": stopped.piece.first.title,
        "cancelled_task_ids": [task.id for task in stopped.cancelled],
        "settled_alert_ids": [task.id for task in stopped.settled],
        "ended_run_ids": [launch.run.id for launch in stopped.launches],
        "removed_wakeups": stopped.removed,
        "blocked_task_ids": [task.id for task in stopped.blocked],
        "landed_task_ids": [task.id for task in dropped.landed],
        "kept": [
            KeptShape(
                path=str(k.path), branch=k.branch, commits=k.commits, uncommitted=k.uncommitted
            )
            for k in dropped.kept
        ],
    }
