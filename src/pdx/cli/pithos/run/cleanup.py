from typing import Annotated, TypedDict

from typer import Option

from pdx.cli.shared import context, output
from pdx.cli.shared.task_flags import Reason
from pdx.store.supervision import endings
from pdx.views import shapes


class Answer(TypedDict):
    run: shapes.RunShape


def command(
    run: Annotated[str, Option("--run", metavar="RUN", help="The run whose agent is gone.")],
    reason: Reason,
) -> None:
    """End a run whose agent is gone.

    A task that it held is queued again, or dead-lettered if it has no attempts left.

    Example:
      pithos run cleanup --run run_calm-red-fox --reason "The process exited"
    """
    with context.pithos_store().write() as tx:
        ended = endings.cleanup(tx, run, reason)
    output.ok(**Answer(run=shapes.run(ended)))
