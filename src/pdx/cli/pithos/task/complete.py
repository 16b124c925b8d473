from typing import Annotated, TypedDict

from typer import Option

from pdx.cli.shared import context, output, stdin
from pdx.cli.shared.task_flags import ActingRun, TaskId, Token
from pdx.store import claims
from pdx.views import shapes


class Answer(TypedDict):
    task: shapes.TaskState


def command(
    task_id: TaskId,
    token: Token,
    piped: Annotated[
        bool, Option("--stdin", help="Read the result, a JSON object, from stdin.")
    ] = False,
    run: ActingRun = None,
) -> None:
    """Finish the task that you hold.

    Refused while an artifact that the Artifact Contract requires is missing.

    Example:
      pithos task complete task_warm-blue-owl --token 1
    """
    run_id = context.acting_run(run)
    result = stdin.json_object("the result", context.pithos_rules().max_body_bytes) if piped else {}
    contract = context.contract()
    with context.pithos_store().write() as tx:
        task = claims.complete(tx, run_id, task_id, token, result, contract)
    output.ok(**Answer(task=shapes.state(task)))
