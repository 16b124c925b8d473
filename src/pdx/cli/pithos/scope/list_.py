from typing import Annotated, TypedDict

from typer import Option

from pdx.cli.shared import context, output
from pdx.store.records import scopes
from pdx.views import shapes


class Answer(TypedDict):
    scopes: list[shapes.ScopeUsage]


def command(
    everything: Annotated[bool, Option("--all", help="Include archived scopes.")] = False,
) -> None:
    """List scopes, with how many tasks and runs each has.

    Example:
      pithos scope list --all
    """
    with context.pithos_store(may_be_new=True).read() as tx:
        found = scopes.listing(tx, everything)
    output.ok(**Answer(scopes=[shapes.scope_usage(usage) for usage in found]))
