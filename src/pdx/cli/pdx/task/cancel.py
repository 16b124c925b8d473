from pdx.cli.pdx import _steering
from pdx.cli.shared import context, output, run_control
from pdx.cli.shared.caller import calling_run
from pdx.domain.records import SYSTEM_RUN
from pdx.store import repair
from pdx.views.listing import task_shape


def command(
    task: _steering.Tasks, reason: run_control.Reason = None, as_json: output.Json = False
) -> None:
    """Cancel queued or broken tasks, and nothing else.

    Tasks that wait for one stay blocked. To stop a whole piece of work, use `pdx task drop`.

    Example:
      pdx task cancel task_amber-fox --reason "No longer needed."
    """
    with context.store().write() as tx:
        agent, why = calling_run(tx), run_control.reason_or_default(tx, reason)
        cancelled = [
            task_shape(tx, repair.cancel(tx, agent.id if agent else SYSTEM_RUN, task_id, why))
            for task_id in _steering.task_ids(tx, task)
        ]
    _steering.answer("Cancelled", task, cancelled, as_json)
