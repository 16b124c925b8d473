from typing import TypedDict

from pdx.cli.pithos.task import _holding as holding
from pdx.cli.shared import context, output
from pdx.cli.shared.task_flags import ActingRun, Reason
from pdx.store import claims
from pdx.views import shapes
from pdx.workspace.disks import giving_up


class Answer(TypedDict):
    task: shapes.TaskState


def command(
    task_id: holding.HeldTask = None,
    token: holding.OwnToken = None,
    reason: Reason = holding.REQUIRED,
    run: ActingRun = None,
    report: holding.Report = None,
) -> None:
    """Give up the task that you hold, which raises a Repair Alert.

    A failed task is never retried by itself. If you give a full disk as the reason, and it is
    full, the task does not fail: it is queued again, and waits for the space.

    Example:
      pithos task fail --reason "The test database is down"
    """
    run_id = context.acting_run(run)
    text = holding.report_text(report)
    holding.see_to_clone(run_id, "fail")
    with context.pithos_store().write() as tx:
        task_id, token = holding.claim_of(tx, run_id, task_id, token)
        if text is not None:
            claims.report(tx, run_id, task_id, token, "report", text)
        task = giving_up.fail(tx, context.pithos_box(), run_id, task_id, token, reason)
    output.ok(**Answer(task=shapes.state(task)))
