from typing import Annotated

from typer import Option

from pdx.cli.shared import context, output, task_flags
from pdx.domain.errors import Invalid
from pdx.store.records import tasks
from pdx.views.inspection import inspect
from pdx.views.markdown.task import inspection

_READABLE = 20


def command(
    task_id: task_flags.TaskPrefix,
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
        view = inspect(tx, tasks.resolve(tx, task_id), limit)
    if as_json:
        output.ok(**view)
    else:
        output.markdown(inspection(view, full))
