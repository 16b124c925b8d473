from typing import Annotated, TypedDict

from typer import Option

from pdx.cli.shared import context, output
from pdx.domain.records import GLOBAL
from pdx.domain.roles import ScopeKind
from pdx.store.records import scopes
from pdx.views import shapes


class Answer(TypedDict):
    scope: shapes.ScopeShape


def command(
    kind: Annotated[ScopeKind, Option(help="What sort of place it is.")],
    path: Annotated[
        str | None, Option(metavar="DIR", help="The directory of a repo or worktree.")
    ] = None,
    parent_repo: Annotated[
        str | None, Option(metavar="DIR", help="The repo that a worktree belongs to.")
    ] = None,
    description: Annotated[
        str | None, Option(metavar="TEXT", help="What it is for. Kept when omitted.")
    ] = None,
) -> None:
    """Register a scope, or update or revive one.

    One directory is one scope, however it is spelled. Use the id that this prints.

    Example:
      pithos scope upsert --kind repo --path ~/src/shop
    """
    with context.pithos_store(may_be_new=True).write() as tx:
        # The original ignores a path for the global scope.
        scope = scopes.upsert(tx, kind, None if kind == GLOBAL else path, parent_repo, description)
    output.ok(**Answer(scope=shapes.scope(scope)))
