"""Tasks and runs as `pdx` shows them to people and their scripts."""

from typing import NotRequired, TypedDict

from pdx.domain.launches import Activity, Launch, Phase
from pdx.domain.records import Run, Task, TaskStatus
from pdx.store.graph import alerts
from pdx.store.reports import landings
from pdx.store.transaction import Tx
from pdx.views import shapes


class ListedTask(TypedDict):
    id: str
    title: str
    status: TaskStatus
    capability: str
    scope_id: str
    attempts: int
    max_attempts: int
    alert_kind: str | None
    chain_id: str
    claimable: bool
    created_at: str
    completed_at: str | None
    unchecked: NotRequired[bool]
    priority: NotRequired[int]


class _Where(TypedDict):
    confined: NotRequired[bool]
    # Only on another machine. Its `tmux_session` is there too, and its `pid` is null.
    host: NotRequired[str]
    host_pid: NotRequired[int | None]


class ListedRun(shapes.RunShape, _Where):
    # Its name under [harnesses], or else its kind.
    harness: str
    last_task_id: str | None
    pid: int | None
    tmux_session: str | None
    phase: Phase | None
    activity: Activity | None
    exit_status: int | None


def task_shape(tx: Tx, task: Task) -> ListedTask:
    shape: ListedTask = {
        "id": task.id,
        "title": task.title,
        "status": task.status,
        "capability": task.capability,
        "scope_id": task.scope_id,
        "attempts": task.attempts,
        "max_attempts": task.max_attempts,
        "alert_kind": alerts.kind_of(tx, task.id),
        "chain_id": task.chain_id,
        "claimable": task.claimable,
        "created_at": task.created_at,
        "completed_at": task.completed_at,
    }
    if landings.unchecked(tx, task):
        shape["unchecked"] = True
    if task.priority:
        shape["priority"] = task.priority
    return shape


def run_shape(run: Run, launch: Launch | None) -> ListedRun:
    """A run that someone else registered has no launch, so those fields are null."""
    where: _Where = {"confined": True} if launch and launch.confined else {}
    if launch and launch.remote:
        where |= {"host": launch.remote, "host_pid": launch.pid}
    return ListedRun(
        **shapes.run(run),
        harness=run.harness,
        last_task_id=run.last_task_id,
        pid=launch.local_pid if launch else None,
        tmux_session=launch.name if launch and run.mode == "hitl" else None,
        phase=launch.phase if launch else None,
        activity=launch.activity if launch and launch.activity != "starting" else None,
        exit_status=launch.exit_status if launch else None,
        **where,
    )
