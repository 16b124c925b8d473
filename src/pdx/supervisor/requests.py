"""What a person asks of a run. Each is stored, so it holds whether or not a daemon is running."""

from pdx.domain.errors import Invalid, NotFound
from pdx.domain.launches import Launch
from pdx.domain.records import Run
from pdx.domain.roles import Mode
from pdx.domain.text import nearest
from pdx.store import claims
from pdx.store.records import runs, tasks
from pdx.store.supervision import endings, launches
from pdx.store.transaction import Tx

_PLACES = {"afk": "headless", "hitl": "in a terminal"}


def holder_of(tx: Tx, task_prefix: str) -> Run:
    task = tasks.resolve(tx, task_prefix)
    run = runs.holder(tx, task.id)
    if run is None:
        raise Invalid(f"{task.id} is {task.status}, so no run holds it. See: pdx run list")
    return run


def named(tx: Tx, who: str) -> Run | str:
    """The role that `who` names, or else the run, by its own id or its task's."""
    roles = [name for name, role in tx.rules.roles.items() if role.claims]
    if who.lower() in roles:
        return who.lower()
    try:
        return holder_of(tx, who) if who.startswith("task_") else runs.resolve(tx, who)
    except NotFound:
        raise NotFound(
            f"{who!r} is not a role, a run or a task. {nearest(who, roles)} "
            "See the runs with: pdx run list"
        ) from None


def kill(tx: Tx, run: Run, reason: str) -> Launch:
    """Fail the run and its task now. The next pass ends its processes."""
    launch = launches.supervised(tx, runs.get(tx, run.id))
    endings.interrupt(tx, run.id, reason)
    launches.terminating(tx, run.id, "killed")
    return launches.get(tx, run.id) or launch


def move(tx: Tx, run: Run, mode: Mode) -> None:
    """Ask for a successor in the other mode, with the same conversation and the same task."""
    launch = launches.supervised(tx, run := runs.get(tx, run.id))
    role = tx.rules.roles.get(run.agent)
    if role and role.resident:
        raise Invalid(f"{run.agent} always lives in a terminal. Reach her with: pdx attach")
    if run.mode == mode:
        raise Invalid(f"{run.id} is already {_PLACES[mode]}. See: pdx run list")
    if run.task_id is None:
        raise Invalid(f"{run.id} holds no task, so there is nothing to move. See: pdx run list")
    if claims.awaits_session(tx, run):
        raise Invalid(
            f"{run.id} has not begun, so it has no conversation to move. "
            "Try again once it has. To see what it waits for, run: pdx status"
        )
    launches.request_move(tx, launch, mode)
