from typing import Annotated, TypedDict

import typer

from pdx.cli.shared import context, output
from pdx.cli.shared.caller import calling_run
from pdx.cli.shared.run_control import Reason
from pdx.domain.records import SYSTEM_RUN
from pdx.store import repair
from pdx.store.records import tasks
from pdx.views.listing import ListedTask, task_shape


class Answer(TypedDict):
    task: ListedTask


def command(
    task: Annotated[str, typer.Argument(metavar="TASK", help="A task id or its prefix.")],
    reason: Reason,
    as_json: output.Json = False,
) -> None:
    """Drop a queued or broken task, or dismiss an alert.

    Tasks that wait for it stay blocked. To stop a task that a run holds, use `pdx task kill`.

    Example:
      pdx task cancel task_amber-fox --reason "No longer needed."
    """
    with context.store().write() as tx:
        agent, task_id = calling_run(tx), tasks.resolve(tx, task).id
        cancelled = task_shape(
            tx, repair.cancel(tx, agent.id if agent else SYSTEM_RUN, task_id, reason)
        )
    if as_json:
        output.ok(**Answer(task=cancelled))
    else:
        output.say(f"Cancelled {task_id}.")
