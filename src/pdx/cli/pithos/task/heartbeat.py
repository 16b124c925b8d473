from typing import Annotated, TypedDict

from typer import Option

from pdx.cli.shared import context, output
from pdx.cli.shared.task_flags import ActingRun
from pdx.domain.errors import Invalid
from pdx.store import claims


class Answer(TypedDict):
    status: str


def command(
    task: Annotated[
        str | None, Option("--task", metavar="TASK", help="The task that you hold.")
    ] = None,
    token: Annotated[int | None, Option(metavar="N", help="Its fencing token.")] = None,
    run: ActingRun = None,
) -> None:
    """Say that a run is still working, and mark its task as running.

    Give both --task and --token, or neither. Heartbeats are optional: a claim never expires.

    Example:
      pithos task heartbeat --task task_warm-blue-owl --token 1
    """
    if (task is None) != (token is None):
        raise Invalid("--task and --token go together. Give both, or neither.")
    run_id = context.acting_run(run)
    with context.pithos_store().write() as tx:
        status = claims.heartbeat(tx, run_id, task, token)
    output.ok(**Answer(status=status))
