"""What the commands for a held task share: its task and token default to the run's own."""

import os
from typing import Annotated, Any, Literal

from typer import Argument, Option

from pdx.cli.shared import context, stdin
from pdx.domain.errors import Invalid
from pdx.store.graph import fencing
from pdx.store.transaction import Tx
from pdx.system.paths import CONFINEMENT

HeldTask = Annotated[
    str | None, Argument(metavar="TASK", help="The task's id. Defaults to the one that you hold.")
]
OwnToken = Annotated[
    int | None, Option("--token", metavar="N", help="The fencing token. Defaults to your claim's.")
]
Report = Annotated[
    str | None,
    Option(metavar="TEXT", help="Attach this, or stdin for -. Its first line is the summary."),
]
# The default of an option that must be given, and follows one that need not.
REQUIRED: Any = ...


def claim_of(tx: Tx, run_id: str, task_id: str | None, token: int | None) -> tuple[str, int]:
    if (task_id is None or token is None) and run_id != os.environ.get("PITHOS_RUN_ID"):
        raise Invalid(
            "Give the task and its --token. Only a call from inside the run, "
            "where PITHOS_RUN_ID is set, may leave them out."
        )
    return fencing.own(tx, run_id, task_id, token)


def see_to_clone(run_id: str, step: Literal["claim", "complete", "fail"]) -> None:
    """A confined or remote run's commits are in a clone. Call this before the store is written."""
    paths = context.pithos_box()
    if paths and os.access(f"{paths.runs}/{run_id}/{CONFINEMENT}", os.F_OK):
        from pdx.workspace.clones import of_runs

        of_runs.BEFORE[step](context.pithos_store(), paths, run_id)
    elif paths and context.link and context.link.is_remote:
        from pdx.supervisor.remote import holding

        holding.before(step, context.pithos_store(), context.pithos_config(), run_id)


def report_text(given: str | None) -> str | None:
    if given == "-":
        return stdin.text("the report", context.pithos_rules().max_body_bytes, flag="--report -")
    return given
