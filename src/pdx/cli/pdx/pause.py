from typing import Annotated, TypedDict

import typer

from pdx.cli.shared import output
from pdx.cli.shared.opening import ready_store
from pdx.store.supervision import pauses


class Answer(TypedDict):
    paused: bool


def command(
    drain: Annotated[
        bool, typer.Option("--drain", help="Let runs finish the tasks that they hold.")
    ] = False,
    reason: Annotated[
        str, typer.Option(metavar="TEXT", help="Why, for `pdx status`.")
    ] = "Paused by hand",
    as_json: output.Json = False,
) -> None:
    """Stop spending until `pdx resume`.

    Nothing is launched, and each run stops at its next model turn. Tasks keep their attempts, and
    Pandora stays reachable.

    Example:
      pdx pause
    """
    with ready_store().write() as tx:
        pauses.pause(tx, pauses.DRAIN if drain else pauses.BOX, reason)
    if as_json:
        output.ok(**Answer(paused=True))
    else:
        runs = "Runs finish their tasks" if drain else "Runs stop at their next turn"
        output.say(f"Paused. {runs}, and nothing is launched until: pdx resume")
