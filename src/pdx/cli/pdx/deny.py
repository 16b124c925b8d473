from typing import Annotated

import typer

from pdx.cli.shared.answering import Requests, answer
from pdx.cli.shared.output import Json


def command(
    id: Requests = None,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="What the agent is told.")] = "",
    json: Json = False,
) -> None:
    """Refuse waiting tool calls. Each agent reads your reason and carries on.

    Example:
      pdx deny amber-otter --reason "Open a pull request instead."
    """
    answer(id or None, json, approve=False, reason=reason)
