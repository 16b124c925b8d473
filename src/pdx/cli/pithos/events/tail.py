from typing import Annotated, TypedDict

from typer import Option

from pdx.cli.shared import context, output
from pdx.cli.shared.task_flags import MAX_INTEGER
from pdx.store.records import events


class Answer(TypedDict):
    events: list[events.Event]


def command(
    limit: Annotated[int, Option(metavar="N", min=1, max=MAX_INTEGER, help="How many.")] = 100,
) -> None:
    """Print the newest events, oldest first.

    Example:
      pithos events tail --limit 20
    """
    with context.pithos_store().read() as tx:
        found = events.tail(tx, limit)
    output.ok(**Answer(events=found))
