from typing import Annotated

import typer

from pdx.cli.shared.answering import answer
from pdx.cli.shared.output import Json


def command(
    id: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="The request. Leave it out to pick one.")
    ] = None,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="What the agent is told.")] = "",
    json: Json = False,
) -> None:
    """Refuse a waiting tool call. The agent reads your reason and carries on.

    Example:
      pdx deny amber-otter --reason "Open a pull request instead."
    """
    answer(id, json, approve=False, reason=reason)
