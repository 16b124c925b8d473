from typing import Annotated

from typer import Argument

from pdx.cli.shared import context, output, task_flags
from pdx.views import history
from pdx.views.markdown.history import page


def command(
    what: Annotated[
        str | None, Argument(metavar="WHAT", help="A range N-M, a chain's number, or a task.")
    ] = None,
    limit: Annotated[int, task_flags.limit("The most tasks of a chain")] = 40,
    as_json: output.Json = False,
) -> None:
    """Go from the summaries of finished chains to their originals.

    Alone, it shows all of history as the briefing does. A range opens into shorter ranges or into
    summaries, and a chain into its tasks and artifacts.

    Example:
      pithos zoom 41-168
    """
    with context.pithos_store().read() as tx:
        view = history.overview(tx) if what is None else history.zoom(tx, what, limit)
    if as_json:
        output.ok(**(view or history.Level(chains=[], stretches=[])))
    else:
        output.markdown(page(view))
