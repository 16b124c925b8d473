"""What a remote run's clone does as the run claims, completes or fails a task."""

from contextlib import suppress

from pdx.config.load import Config
from pdx.domain.errors import PdxError
from pdx.remote import borrowing
from pdx.store.db import Store
from pdx.store.records import runs
from pdx.workspace.remote import returning


def before(step: str, store: Store, config: Config, run_id: str) -> None:
    """Completing is refused unless all that the run has committed is then in the box's repo."""
    with store.read() as tx:
        run = runs.live(tx, run_id)
    paths, ask = config.paths, borrowing.asker(config.paths, run_id)
    if step == "complete":
        returning.bring_back(ask, paths, run_id, is_finished=True)
    elif step == "fail":
        # So that the Repair Alert finds the commits. The run's end tries again.
        with suppress(PdxError, OSError):
            returning.bring_back(ask, paths, run_id)
    elif run.has_claimed_task and not run.task_id:
        returning.before_claim(ask, store, config, run_id)
