from typing import Annotated

from typer import Option

from pdx.cli.shared import context, output
from pdx.cli.shared.task_flags import MAX_INTEGER
from pdx.store.records import events


def command(
    limit: Annotated[int, Option(metavar="N", min=1, max=MAX_INTEGER, help="How many.")] = 100,
) -> None:
    """Print the newest events, oldest first.

    Example:
      pithos events tail --limit 20
    """
    with context.pithos_store().read() as tx:
        found = events.tail(tx, limit)
    output.ok(events=found)
