from typing import Annotated, TypedDict

from typer import Option

from pdx.cli.shared import context, output, task_flags
from pdx.store.supersede import supersede
from pdx.views import shapes
from pdx.workspace import work


class Replacement(shapes.TaskState):
    scope_id: str
    capability: str


class Supersession(TypedDict):
    old_task_id: str
    new_task_id: str
    retargeted_dependent_task_ids: list[str]


class Answer(TypedDict):
    task: Replacement
    supersession: Supersession


def command(
    task_id: task_flags.TaskId,
    reason: task_flags.Reason,
    stdin: task_flags.Body,
    title: Annotated[str | None, Option(metavar="TEXT", help="A new title.")] = None,
    scope: Annotated[str | None, Option("--scope", metavar="SCOPE", help="A new scope.")] = None,
    capability: Annotated[str | None, Option(metavar="CAP", help="A new capability.")] = None,
    run: task_flags.ActingRun = None,
) -> None:
    """Replace a queued or broken task with a corrected one.

    The new task waits on what the old one waited on, and queued dependents move to it. It keeps
    the title, scope and capability unless you give others.

    Example:
      pithos task supersede task_warm-blue-owl --reason "Wrong file" --stdin < plan.md
    """
    run_id = context.acting_run(run)
    body = task_flags.body()
    with context.pithos_store().write() as tx:
        done = supersede(
            tx,
            run_id=run_id,
            task_id=task_id,
            reason=reason,
            body=body,
            title=title,
            scope_id=scope,
            capability=capability,
        )
        if box := context.pithos_box():
            work.refuse_passing_a_hold(tx, box, done.task)
    new = done.task
    answer = Answer(
        task={**shapes.state(new), "scope_id": new.scope_id, "capability": new.capability},
        supersession={
            "old_task_id": done.old_task_id,
            "new_task_id": new.id,
            "retargeted_dependent_task_ids": done.retargeted,
        },
    )
    output.ok(**answer)
