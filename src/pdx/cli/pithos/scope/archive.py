from typing import Annotated, TypedDict

from typer import Argument

from pdx.cli.shared import context, output
from pdx.store.records import scopes
from pdx.views import shapes


class Answer(TypedDict):
    action: str
    scope: shapes.ScopeUsage


def command(scope_id: Annotated[str, Argument(metavar="SCOPE", help="The scope's id.")]) -> None:
    """Retire a scope that has no live run and no unfinished task.

    A scope that was never used is deleted. Any other keeps its history, and an upsert revives it.

    Example:
      pithos scope archive repo:/srv/shop
    """
    with context.pithos_store().write() as tx:
        action, usage = scopes.archive(tx, scope_id)
    output.ok(**Answer(action=action, scope=shapes.scope_usage(usage)))
