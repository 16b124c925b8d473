from typing import Annotated, TypedDict

from typer import Option

from pdx.cli.shared import context, output
from pdx.cli.shared.task_flags import Reason
from pdx.domain.errors import Invalid
from pdx.store.supervision import endings
from pdx.views import shapes


class Interrupted(TypedDict):
    id: str
    scope_id: str


class Answer(TypedDict):
    run: shapes.RunShape
    interrupted_task: Interrupted | None


def command(
    reason: Reason,
    run: Annotated[str | None, Option("--run", metavar="RUN", help="The run to stop.")] = None,
    task: Annotated[
        str | None, Option("--task", metavar="TASK", help="Stop the run that holds this task.")
    ] = None,
) -> None:
    """Interrupt a run, which fails the task that it holds and raises a Repair Alert.

    Give one of --run and --task. This changes the store; `pdx run kill` also ends the process.

    Example:
      pithos run interrupt --task task_warm-blue-owl --reason "Wrong approach"
    """
    if bool(run) == bool(task):
        raise Invalid("Say what to interrupt with exactly one of --run and --task.")
    with context.pithos_store().write() as tx:
        interrupt = endings.interrupt_task if task else endings.interrupt
        ended, held = interrupt(tx, task or run or "", reason)
    interrupted = Interrupted(id=held.id, scope_id=held.scope_id) if held else None
    output.ok(**Answer(run=shapes.run(ended), interrupted_task=interrupted))
