from collections.abc import Sequence
from typing import Annotated

from typer import Option

from pdx.cli import context, output
from pdx.cli.pithos import _flags
from pdx.domain.errors import Invalid
from pdx.domain.text import nearest
from pdx.views.briefing import DEFAULT_LIMIT, briefing, in_progress
from pdx.views.markdown.briefing import page


def command(
    agent: Annotated[
        str | None, Option(metavar="ROLE", help="Only queued tasks that this role may claim.")
    ] = None,
    limit: Annotated[int, _flags.limit("The most tasks in each list")] = DEFAULT_LIMIT,
    as_json: output.Json = False,
) -> None:
    """Show what is ready, what is blocked, and what was done in the last hour.

    Example:
      pithos briefing --agent war
    """
    capabilities = None if agent is None else _claims(agent)
    with context.pithos_store().read() as tx:
        view = briefing(tx, capabilities, limit)
        held = {} if as_json else in_progress(tx, limit)
    if as_json:
        output.ok(**view)
    else:
        output.markdown(page(view | held))


def _claims(role: str) -> Sequence[str]:
    roles = context.pithos_rules().roles
    if role not in roles:
        raise Invalid(f"There is no role {role!r}. {nearest(role, list(roles))}")
    return roles[role].claims
