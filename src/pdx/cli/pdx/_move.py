"""Promoting and demoting: ask for a successor, and wait to see it start."""

import time

from pdx.cli import context, output
from pdx.cli.pdx import _pick
from pdx.domain.errors import Invalid, LaunchError
from pdx.domain.launches import Launch
from pdx.domain.records import Run
from pdx.domain.roles import Mode
from pdx.store import launches, tasks
from pdx.supervisor import presence, requests
from pdx.views.listing import run_shape
from pdx.workspace.waiting import LAND

_PATIENCE_SECONDS = 120


def move(given: str | None, mode: Mode, as_json: bool) -> None:
    store, roles = context.store(), context.config().rules.roles

    def movable(run: Run) -> bool:
        resident = run.agent in roles and roles[run.agent].resident
        return run.mode != mode and bool(run.task_id) and not resident and not lands(run.agent)

    def lands(role: str) -> bool:
        return role in roles and LAND in roles[role].claims

    run = _pick.run(store, given, movable)
    if lands(run.agent):
        raise Invalid(
            f"{run.agent} is a program, with no conversation to join. "
            f"To see how the landing goes, run: pdx run transcript {run.id} --follow"
        )
    if not presence.find(context.paths()):
        raise Invalid("Only the daemon can move a run, and it is not running. Run: pdx open")
    with store.write() as tx:
        requests.move(tx, run, mode)
    successor = _wait_for_successor(run)
    heir = successor.run
    if as_json:
        output.ok(run=run_shape(heir, successor))
    elif mode == "hitl":
        output.say(f"{heir.id} carries on with {run.task_id}. Join it with: pdx attach {heir.id}")
    else:
        output.say(f"{heir.id} carries on with {run.task_id}, headless.")


def _wait_for_successor(run: Run) -> Launch:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline and presence.find(context.paths()):
        with context.store().read() as tx:
            successor, old = launches.successor(tx, run.id), launches.get(tx, run.id)
            task = tasks.get(tx, run.task_id or "")
        if successor and successor.pid:
            return successor
        if (last := successor or old) and last.phase == "gone":
            raise LaunchError(
                f"{run.id} has no successor. {task.id} is {task.status}, with no attempt spent. "
                "For the cause, see: pdx daemon logs"
            )
        time.sleep(0.02)
    raise LaunchError(f"{run.id} has not moved yet. The request is stored; see: pdx run list")
