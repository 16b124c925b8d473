"""pdx.sock: ping, status, stop and kill."""

import os
from collections.abc import Callable, Mapping
from typing import Literal, NotRequired, TypedDict

import anyio

from pdx import __version__
from pdx.domain.errors import IpcError
from pdx.store.records import runs
from pdx.supervisor import requests
from pdx.supervisor.box import Box
from pdx.views import daemon_health
from pdx.views.daemon_status import DaemonStatus, daemon_status


class Request(TypedDict):
    kind: Literal["ping", "status", "stop", "kill"]
    # A kill has a reason, and either a run or a task.
    reason: NotRequired[str]
    run: NotRequired[str]
    task: NotRequired[str]


class Pong(TypedDict):
    ready: bool
    pid: int
    version: str
    # Why the supervisor makes no progress, if it makes none.
    trouble: str | None


class Stopped(TypedDict):
    stopped: bool


class Killed(TypedDict):
    run_id: str
    task_id: str | None


Reply = Pong | DaemonStatus | Stopped | Killed


async def answer(
    box: Box,
    close: Callable[[], None],
    request: Mapping[str, object],
    trouble: Callable[[], str | None] = lambda: None,
) -> Reply:
    match request.get("kind"):
        case "ping":
            return {"ready": True, "pid": os.getpid(), "version": __version__, "trouble": trouble()}
        case "status":
            return await anyio.to_thread.run_sync(_status, box, trouble())
        case "stop":
            close()
            return {"stopped": True}
        case "kill":
            return await anyio.to_thread.run_sync(_kill, box, request)
    raise IpcError('"kind" must be ping, status, stop or kill.')


def _status(box: Box, trouble: str | None) -> DaemonStatus:
    with box.store.read() as tx:
        status = daemon_status(tx, box.paths, box.settings.max_afk)
    if trouble:
        status["daemon"]["trouble"] = daemon_health.failing(os.getpid(), trouble)
    return status


def _kill(box: Box, request: Mapping[str, object]) -> Killed:
    run_id, task_id, reason = (request.get(name) for name in ("run", "task", "reason"))
    target = run_id or task_id
    if (run_id and task_id) or not isinstance(target, str) or not isinstance(reason, str):
        raise IpcError('A kill needs a "reason" and exactly one of "run" and "task", as strings.')
    with box.store.write() as tx:
        run = runs.resolve(tx, target) if run_id else requests.holder_of(tx, target)
        requests.kill(tx, run, reason)
    return {"run_id": run.id, "task_id": run.task_id}
