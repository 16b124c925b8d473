from typing import Annotated

import typer

from pdx.cli.pdx._steering import listed
from pdx.cli.shared import context, output, picker, run_control


def command(
    reason: run_control.Reason = None,
    run: Annotated[
        list[str] | None,
        typer.Argument(metavar="[RUN]...", help="Run ids or prefixes. Give none to pick one."),
    ] = None,
    as_json: output.Json = False,
) -> None:
    """End a run and all its processes.

    If it holds a task, the task fails and a Repair Alert is raised.

    Example:
      pdx run kill run_calm-otter --reason "Stuck in a loop."
    """
    named = listed(run) if run else [None]
    doomed = [picker.run(context.store(), each, lambda _: True) for each in named]
    run_control.kill_all(doomed, reason, as_json)
