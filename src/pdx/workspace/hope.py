"""Hope, the role that lands work. She is plain code: a run claims and lands one task.

If it has begun to check the next ones ahead of time, it goes on to land those too.
"""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress

from pdx.config.load import Config, effective
from pdx.config.sections.landing import Landing
from pdx.config.sections.supervisor import Supervision
from pdx.domain.errors import NoClaimableWork, PdxError, StaleToken
from pdx.domain.records import Task
from pdx.domain.text import printable
from pdx.store import claims
from pdx.store.db import Store
from pdx.store.landing import awaiting, held, pull_requests, waits
from pdx.store.supervision import holdups, pauses
from pdx.store.supervision.holdups import Holdup
from pdx.store.transaction import Tx
from pdx.system.paths import Paths
from pdx.workspace.disks import mounts, shortages
from pdx.workspace.land_tasks import LAND, landing_of
from pdx.workspace.landing import mending, parking, steps
from pdx.workspace.landing.job import Job
from pdx.workspace.landing.lookahead import Lookahead
from pdx.workspace.landing.results import Result
from pdx.workspace.landing_errors import Mendable, MustHold, MustWait, Untidy
from pdx.workspace.settings import settings_of_worktree
from pdx.workspace.verifying import verdicts
from pdx.workspace.verifying.verdicts import MustVerify, Rejected

_BEAT_SECONDS = 20


def serve(store: Store, config: Config, run_id: str, scope_id: str) -> None:
    with store.write() as tx:
        task = _claim(tx, run_id, scope_id)
    with closing(Lookahead()) as lookahead:
        while task:
            job = Job(store, config, run_id, task)
            outcome = _attempt(job, lookahead)
            goes_on = lookahead.has_more and _same_settings(job) and not isinstance(outcome, Holdup)
            settle = _ending(job, outcome)
            # One transaction, so that the supervisor never sees her idle between two tasks.
            with store.write() as tx:
                said = settle(tx)
                waits.end_unneeded(tx)
                paused = any(pauses.stops_all_launches(each.key) for each in pauses.active(tx))
                task = _claim(tx, run_id, scope_id) if goes_on and not paused else None
            print(f"{job.task.id} {said}", flush=True)


def _claim(tx: Tx, run_id: str, scope_id: str) -> Task | None:
    with suppress(NoClaimableWork):
        return claims.claim(tx, run_id, scope_id, LAND)
    return None


def _attempt(job: Job, lookahead: Lookahead) -> Result | PdxError | OSError:
    paths = job.config.paths
    if away := mounts.away(paths, paths.worktrees):
        return away
    try:
        with _beating(job):
            return steps.land(job, lookahead)
    except StaleToken:
        raise
    except (Holdup, MustHold, MustVerify) as stop:
        return stop
    except (PdxError, OSError) as error:
        # Those two quote a check or a remote, whose words may be about another disk.
        said = "" if isinstance(error, MustWait | Mendable) else str(error)
        return shortages.behind(paths, said, job.directory, paths.data / "landing") or error


def _same_settings(job: Job) -> bool:
    return effective(job.config.paths).section(Landing) == job.config.section(Landing)


def _ending(job: Job, outcome: Result | PdxError | OSError) -> Callable[[Tx], str]:
    """The write that lets go of the task. It returns a line for her log."""
    run_id, task, reason = job.run_id, job.task, printable(str(outcome))
    grant = (run_id, task.id, task.fencing_token)
    place = steps.place_of(job) if isinstance(outcome, MustWait | Mendable) else None

    def write(tx: Tx) -> str:
        if not isinstance(outcome, Exception) and _awaits_merge(tx, job, outcome):
            claims.give_back(tx, *grant, awaiting.REASON)
            awaiting.begin(tx, task.id)
            return f"{awaiting.REASON}: {outcome['url']}"
        if not isinstance(outcome, Exception):
            claims.complete(tx, *grant, outcome, job.config.artifact_rules)
            return f"is done: {outcome}"
        if isinstance(outcome, MustHold):
            claims.give_back(tx, *grant, held.REASON)
            held.begin(tx, run_id, task.id, outcome.commit, outcome.checked, outcome.why)
            return f"waits for the person. {reason}"
        if isinstance(outcome, MustVerify):
            return f"waits for {verdicts.ask(tx, run_id, task, outcome).id}. {reason}"
        if isinstance(outcome, Holdup):
            claims.give_back(tx, *grant, outcome.title)
            first_wait = job.config.section(Supervision).backoff_seconds
            holdups.meet(tx, outcome, task.id, first_wait, at_work=True)
            return f"waits. {reason}"
        if place and isinstance(outcome, MustWait):
            wait = parking.begin(tx, task.scope_id, *place, outcome)
            claims.give_back(tx, *grant, wait.title)
            waits.park(tx, task.id, wait)
            return f"waits. {reason}"
        rounds = place[1].mend if place else 0
        if isinstance(outcome, Mendable | Untidy) and (
            mend := mending.send_back(tx, run_id, task, rounds, reason)
        ):
            return f"goes back as {mend.id}. {reason}"
        advice = f"\n\nIf she is wrong, a person runs: pdx land {task.id} --overrule"
        claims.fail(tx, *grant, reason + advice * isinstance(outcome, Rejected))
        return f"did not land. {reason}"

    return write


def _awaits_merge(tx: Tx, job: Job, result: Result) -> bool:
    if result["landed"] or "url" not in result:
        return False
    scope_id = landing_of(tx, job.task).scope_id
    pull = pull_requests.of_scope(tx, scope_id)
    is_open = pull is not None and pull.state != "merged"
    return is_open and settings_of_worktree(tx, job.config, scope_id).wait_for_merge


@contextmanager
def _beating(job: Job) -> Iterator[None]:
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
