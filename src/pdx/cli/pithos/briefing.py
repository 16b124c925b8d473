from typing import Annotated

from typer import Option

from pdx.cli.shared import context, output, task_flags
from pdx.store.records import validation
from pdx.views import history
from pdx.views.briefing import DEFAULT_LIMIT, briefing, in_progress
from pdx.views.markdown.briefing import page


def command(
    agent: Annotated[
        str | None, Option(metavar="ROLE", help="Only queued tasks that this role may claim.")
    ] = None,
    limit: Annotated[int, task_flags.limit("The most tasks in each list")] = DEFAULT_LIMIT,
    as_json: output.Json = False,
) -> None:
    """Show what is ready, what is blocked, and what has finished.

    It lists the tasks done in the last hour, then every finished chain: the latest in detail, and
    older ones as ranges that `pithos zoom` opens.

    Example:
      pithos briefing --agent war
    """
    with context.pithos_store().read() as tx:
        capabilities = None if agent is None else validation.role(tx, agent).claims
        view = briefing(tx, capabilities, limit)
        if finished := history.overview(tx):
            view["history"] = finished
        held = None if as_json else in_progress(tx, limit)
    if held is None:
        output.ok(**view)
    else:
        output.markdown(page({**view, **held}))
