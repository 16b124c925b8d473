from typing import Annotated, TypedDict

from typer import Argument

from pdx.cli.shared import context, output
from pdx.store.records import runs
from pdx.views import shapes


class Answer(TypedDict):
    run: shapes.RunShape


def command(
    run_id: Annotated[str, Argument(metavar="RUN", help="The run's id, or a unique prefix.")],
) -> None:
    """Show one run, with the task that it holds.

    Example:
      pithos run inspect run_calm-red-fox
    """
    with context.pithos_store().read() as tx:
        run = runs.resolve(tx, run_id)
    output.ok(**Answer(run=shapes.run(run)))
