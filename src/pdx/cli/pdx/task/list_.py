from typing import Annotated, TypedDict, get_args

import typer

from pdx.cli.shared import context, output, table
from pdx.domain.errors import Invalid
from pdx.domain.records import TaskStatus
from pdx.domain.text import nearest
from pdx.store.reports.listings import newest_tasks
from pdx.views.listing import ListedTask, task_shape


class Answer(TypedDict):
    tasks: list[ListedTask]
    more: bool


def command(
    status: Annotated[
        list[str] | None, typer.Option(metavar="S", help="Only tasks with this status. Repeatable.")
    ] = None,
    limit: Annotated[int, typer.Option(min=0, metavar="N", help="How many; 0 for all.")] = 50,
    as_json: output.Json = False,
) -> None:
    """List tasks, newest first.

    Example:
      pdx task list --status failed
    """
    known = list(get_args(TaskStatus))
    for each in status or ():
        if each not in known:
            raise Invalid(f"{each!r} is not a task status. {nearest(each, known)}")
    with context.store().read() as tx:
        found = newest_tasks(tx, status or (), limit and limit + 1)
        shown = [task_shape(tx, task) for task in found[: limit or None]]
    more = len(found) > len(shown)
    if as_json:
        output.ok(**Answer(tasks=shown, more=more))
    elif not shown:
        output.say("No tasks match." if status else 'No tasks yet. Queue one with: pdx add "TITLE"')
    else:
        rows = [[task["id"], task["status"], _kind(task), task["title"]] for task in shown]
        table.show(["task", "status", "kind", "title"], rows)
        if more:
            output.say("Older tasks are left out. Show them all with --limit 0.")


def _kind(task: ListedTask) -> str:
    kind = task["alert_kind"] or task["capability"] + ", unchecked" * task.get("unchecked", False)
    return f"{kind}, priority {task['priority']}" if "priority" in task else kind
