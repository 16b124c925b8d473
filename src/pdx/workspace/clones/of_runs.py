"""What a confined run's clone does as the run claims, completes or fails a task."""

from contextlib import suppress
from pathlib import Path

from pdx.domain.errors import PdxError
from pdx.sandbox import record
from pdx.store.db import Store
from pdx.store.records import runs
from pdx.system.paths import Paths
from pdx.workspace import git
from pdx.workspace.clones import lending, returning
from pdx.workspace.clones.loans import Loan


def _before_claim(store: Store, paths: Paths, run_id: str) -> None:
    """For a run's second task, such as a mend, which needs the trunk as it is now."""
    with store.read() as tx:
        run = runs.live(tx, run_id)
    if run.has_claimed_task and not run.task_id and (loan := _loan(store, paths, run_id)):
        lending.lend(paths, loan.checkout)


def _before_complete(store: Store, paths: Paths, run_id: str) -> None:
    """Refuses unless all that the run has committed is then on its branch in the repo."""
    if loan := _loan(store, paths, run_id):
        returning.bring_back(loan, is_finished=True)


def _before_fail(store: Store, paths: Paths, run_id: str) -> None:
    """So that the Repair Alert finds the commits. The run's end tries again."""
    with suppress(PdxError, OSError):
        if loan := _loan(store, paths, run_id):
            returning.bring_back(loan)


BEFORE = {"claim": _before_claim, "complete": _before_complete, "fail": _before_fail}


def _loan(store: Store, paths: Paths, run_id: str) -> Loan | None:
    with store.read() as tx:
        loan = git.lent(Path(runs.live(tx, run_id).cwd))
    confinement = record.read(paths.run_files(run_id))
    return loan if loan and confinement and loan.private in confinement.write else None
