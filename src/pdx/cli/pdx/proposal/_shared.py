"""What the proposal commands have in common."""

from typing import Annotated, TypedDict

import typer

from pdx.cli.shared import output
from pdx.curator import showing
from pdx.domain.records import ProposalShape
from pdx.domain.text import printable
from pdx.system.masking import known

Id = Annotated[str, typer.Argument(metavar="ID", help="A proposal, by id or prefix.")]
_STYLES = {"+": "green", "-": "red", "@": "cyan"}


class Answer(TypedDict):
    proposal: ProposalShape


def print_whole(shown: ProposalShape) -> None:
    output.say("\n".join([*showing.facts(shown), ""]))
    for line in printable(known.masked(shown["diff"])).removesuffix("\n").split("\n"):
        print(output.paint(line, _STYLES.get(line[:1])))
    if steps := showing.next_steps(shown):
        output.say("\n".join(["", *steps]))
