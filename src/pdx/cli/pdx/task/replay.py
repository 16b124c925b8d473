from typing import Annotated, TypedDict

import typer

from pdx.cli.shared import context, output
from pdx.cli.shared.run_control import Reason
from pdx.store import repair
from pdx.store.records import tasks
from pdx.views.listing import ListedTask, task_shape


class Answer(TypedDict):
    task: ListedTask


def command(
    task: Annotated[str, typer.Argument(metavar="TASK", help="A task id or its prefix.")],
    reason: Reason,
    as_json: output.Json = False,
) -> None:
    """Requeue broken work, and settle its Repair Alert.

    The task starts again with all its attempts, and its next run is told the reason.

    Example:
      pdx task replay task_amber-fox --reason "The test database is back."
    """
    with context.store().write() as tx:
        replayed = task_shape(tx, repair.replay_by_person(tx, tasks.resolve(tx, task).id, reason))
    if as_json:
        output.ok(**Answer(task=replayed))
    else:
        output.say(f"Requeued {replayed['id']}.")
