from typing import Annotated

import typer

from pdx.cli.shared.answering import Requests, answer
from pdx.cli.shared.output import Json


def command(
    id: Requests = None,
    always: Annotated[
        bool,
        typer.Option(
            "--always",
            help="Also approve the same call in the repo and all its worktrees from now on.",
        ),
    ] = False,
    json: Json = False,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="What the agent is told.")] = "",
) -> None:
    """Let waiting tool calls run.

    Example:
      pdx approve amber-otter --always
      pdx approve amber-otter quiet-owl
    """
    answer(id or None, json, approve=True, always=always, reason=reason)
