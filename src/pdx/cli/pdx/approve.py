from typing import Annotated

import typer

from pdx.cli.shared.answering import answer
from pdx.cli.shared.output import Json


def command(
    id: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="The request. Leave it out to pick one.")
    ] = None,
    always: Annotated[
        bool,
        typer.Option("--always", help="Also approve this exact call in its scope from now on."),
    ] = False,
    json: Json = False,
) -> None:
    """Let a waiting tool call run.

    Example:
      pdx approve amber-otter --always
    """
    answer(id, json, approve=True, always=always)
