"""Hope, the role that lands work. She is plain code: one launch claims and lands one task."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pdx.config.load import Config, effective
from pdx.domain.errors import NoClaimableWork, PdxError, StaleToken
from pdx.domain.text import printable
from pdx.store import claims
from pdx.store.db import Store
from pdx.system.paths import Paths
from pdx.workspace.land_tasks import LAND
from pdx.workspace.landing import steps

_BEAT_SECONDS = 20


def serve(store: Store, config: Config, run_id: str, scope_id: str) -> None:
    try:
        with store.write() as tx:
            task = claims.claim(tx, run_id, scope_id, LAND)
    except NoClaimableWork:
        return
    job = steps.Job(store, config, run_id, task)
    try:
        with _beating(job):
            result = steps.land(job)
    except StaleToken:
        raise
    except (PdxError, OSError) as error:
        reason = printable(str(error))
        with store.write() as tx:
            claims.fail(tx, run_id, task.id, task.fencing_token, reason)
        print(f"{task.id} did not land. {reason}")
    else:
        with store.write() as tx:
            claims.complete(tx, run_id, task.id, task.fencing_token, result, config.artifact_rules)
        print(f"{task.id} is done: {result}")


@contextmanager
def _beating(job: steps.Job) -> Iterator[None]:
    """A long check is progress, not a hang: it has a deadline of its own."""
    finished = threading.Event()

    def beat() -> None:
        while not finished.wait(_BEAT_SECONDS):
            with suppress(PdxError), job.store.write() as tx:
                job.beat(tx)

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        finished.set()


def main() -> None:
    # Unwinding stops a running check and clears the scratch worktree.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    run_id, scope_id = os.environ.get("PITHOS_RUN_ID"), os.environ.get("PITHOS_SCOPE_ID")
    if not run_id or not scope_id:
        sys.exit("Hope is launched by the box. To give her work, use `pdx add --land`.")
    try:
        paths = Paths.from_env(os.environ)
        config = effective(paths)
        serve(Store(paths.database, lambda: config.rules), config, run_id, scope_id)
    except PdxError as error:
        sys.exit(printable(error.message))


if __name__ == "__main__":
    main()
