"""What the proposal commands have in common."""

from typing import Annotated, TypedDict

import typer

from pdx.cli.shared import output
from pdx.curator import showing
from pdx.domain.records import ProposalShape

Id = Annotated[str, typer.Argument(metavar="ID", help="A proposal, by id or prefix.")]


class Answer(TypedDict):
    proposal: ProposalShape


def print_whole(shown: ProposalShape) -> None:
    output.say("\n".join([*showing.facts(shown), ""]))
    output.patch(shown["diff"])
    if steps := showing.next_steps(shown):
        output.say("\n".join(["", *steps]))
