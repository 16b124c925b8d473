from typing import Annotated

import typer

from pdx.cli.pdx._steering import listed
from pdx.cli.shared import context, output, picker, run_control


def command(
    reason: run_control.Reason = None,
    task: Annotated[
        list[str] | None,
        typer.Argument(metavar="[TASK]...", help="Task ids or prefixes. Give none to pick one."),
    ] = None,
    as_json: output.Json = False,
) -> None:
    """End the run that holds a task.

    The task fails, and a Repair Alert is raised. To be rid of the work, use `pdx task drop`.

    Example:
      pdx task kill task_amber-fox --reason "Wrong approach."
    """
    named = listed(task) if task else [None]
    run_control.kill_all([picker.holder(context.store(), each) for each in named], reason, as_json)
