import os
from typing import Annotated

from typer import Argument, Option

from pdx.cli.shared import context, output, task_flags
from pdx.domain.errors import Invalid
from pdx.store.records import runs, tasks
from pdx.views.inspection import inspect
from pdx.views.markdown.task import inspection

_READABLE = 20


def command(
    task_id: Annotated[
        str | None,
        Argument(
            metavar="TASK", help="Its id or a unique prefix. Defaults to the one that you hold."
        ),
    ] = None,
    as_json: output.Json = False,
    full: Annotated[bool, Option("--full", help="Include the bodies of artifacts.")] = False,
    limit: Annotated[int | None, task_flags.limit("The most tasks in each list")] = None,
) -> None:
    """Show a task, with what led to it and what waits on it.

    Markdown lists the nearest 20 tasks of each kind, and says how many it left out. JSON lists all.

    Example:
      pithos task inspect task_warm-blue-owl --full
    """
    if as_json and full:
        raise Invalid("--json and --full do not go together. JSON already holds every body.")
    if limit is None:
        limit = 0 if as_json else _READABLE
    with context.pithos_store().read() as tx:
        if task_id is None:
            run = runs.find(tx, os.environ.get("PITHOS_RUN_ID", ""))
            if run is None or run.task_id is None:
                raise Invalid("You hold no task, so name one: pithos task inspect TASK")
            task_id = run.task_id
        view = inspect(tx, tasks.resolve(tx, task_id), limit)
    if as_json:
        output.ok(**view)
    else:
        output.markdown(inspection(view, full))
