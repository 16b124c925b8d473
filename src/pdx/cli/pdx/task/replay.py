from pdx.cli.pdx import _steering
from pdx.cli.shared import context, output, run_control
from pdx.store import repair
from pdx.views.listing import task_shape


def command(
    task: _steering.Tasks, reason: run_control.Reason = None, as_json: output.Json = False
) -> None:
    """Requeue broken work, and settle its Repair Alert.

    Each task starts again with all its attempts, and its next run is told the reason.

    Example:
      pdx task replay task_amber-fox --reason "The test database is back."
    """
    with context.store().write() as tx:
        why = run_control.reason_or_default(tx, reason)
        replayed = [
            task_shape(tx, repair.replay_by_person(tx, task_id, why))
            for task_id in _steering.task_ids(tx, task)
        ]
    _steering.answer("Requeued", task, replayed, as_json)
