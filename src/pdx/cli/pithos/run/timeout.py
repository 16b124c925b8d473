from typing import Annotated, TypedDict

from typer import Option

from pdx.cli.shared import context, output
from pdx.cli.shared.task_flags import Reason
from pdx.store.supervision import endings
from pdx.views import shapes


class Answer(TypedDict):
    run: shapes.RunShape


def command(
    run: Annotated[str, Option("--run", metavar="RUN", help="The run that never claimed.")],
    reason: Reason,
) -> None:
    """End a run that never claimed a task.

    Refused for Pandora, for the supervisor's run, and for any run that has claimed.

    Example:
      pithos run timeout --run run_calm-red-fox --reason "No claim in 30 s"
    """
    with context.pithos_store().write() as tx:
        ended = endings.timeout(tx, run, reason)
    output.ok(**Answer(run=shapes.run(ended)))
