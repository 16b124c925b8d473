from typing import Annotated

import typer

from pdx.cli.pdx.proposal._shared import Answer, Id
from pdx.cli.shared import context, output
from pdx.cli.shared.caller import require_person
from pdx.curator import deciding, showing


def command(
    id: Id,
    reason: Annotated[
        str, typer.Option(metavar="TEXT", help="Why. The curator reads it next time.")
    ] = "",
    as_json: output.Json = False,
) -> None:
    """Turn a proposal down. The same one cannot be made again.

    Only a person may run it.

    Example:
      pdx proposal reject amber-fox --reason 'That check is about to go.'
    """
    require_person("reject a proposal")
    with context.store().write() as tx:
        shown = showing.shape(tx, context.paths(), deciding.reject(tx, id, reason))
    if as_json:
        output.ok(**Answer(proposal=shown))
    else:
        output.say(f"Rejected {shown['id']}. Nothing has changed.")
