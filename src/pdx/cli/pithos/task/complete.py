from typing import Annotated, TypedDict

from typer import Option

from pdx.cli.pithos.task import _holding as holding
from pdx.cli.shared import context, output, stdin
from pdx.cli.shared.task_flags import ActingRun
from pdx.domain.errors import Invalid
from pdx.store import claims
from pdx.views import shapes
from pdx.workspace.changes import heads


class Answer(TypedDict):
    task: shapes.TaskState


def command(
    task_id: holding.HeldTask = None,
    token: holding.OwnToken = None,
    piped: Annotated[
        bool, Option("--stdin", help="Read the result, a JSON object, from stdin.")
    ] = False,
    run: ActingRun = None,
    report: holding.Report = None,
    kind: Annotated[
        str | None, Option("--kind", metavar="KIND", help="The report's kind, if not report.")
    ] = None,
) -> None:
    """Finish the task that you hold.

    A report is kept as an artifact, in the same step. Refused, with nothing stored, while an
    artifact that the Artifact Contract requires is missing.

    Example:
      git commit -am "Round totals once" && pithos task complete --report "All 214 tests pass."
    """
    run_id = context.acting_run(run)
    if piped and report == "-":
        raise Invalid("--stdin and --report - both read stdin. Give the report as text.")
    if kind is not None and report is None:
        raise Invalid("--kind is the kind of the report. Add --report, or drop it.")
    result = stdin.json_object("the result", context.pithos_rules().max_body_bytes) if piped else {}
    text, contract = holding.report_text(report), context.contract()
    holding.see_to_clone(run_id, "complete")
    with heads.writing(context.pithos_store()) as (tx, look_at_checkout):
        task_id, token = holding.claim_of(tx, run_id, task_id, token)
        if text is not None:
            result = {**claims.report(tx, run_id, task_id, token, kind or "report", text), **result}
        task = claims.complete(tx, run_id, task_id, token, result, contract)
        look_at_checkout(task)
    output.ok(**Answer(task=shapes.state(task)))
