"""Showing, killing, promoting and demoting a run, whether it is named or its task is."""

import os
from collections.abc import Sequence
from typing import Annotated, NotRequired, TypedDict, Unpack

import typer

from pdx.cli.shared import context, output, picker
from pdx.cli.shared.caller import calling_run
from pdx.config.harnesses import declared
from pdx.domain.errors import Invalid, LaunchError
from pdx.domain.launches import Launch
from pdx.domain.records import Run
from pdx.domain.roles import Mode
from pdx.store.records import tasks
from pdx.store.supervision import launches
from pdx.store.transaction import Tx
from pdx.supervisor import presence, requests
from pdx.system.waiting import wait_for
from pdx.views.listing import ListedRun, run_shape
from pdx.workspace.land_tasks import LAND

RunId = Annotated[
    str | None,
    typer.Argument(metavar="[RUN]", help="A run id or its prefix. Leave it out to pick one."),
]
TaskId = Annotated[
    str | None,
    typer.Argument(metavar="[TASK]", help="A task id or its prefix. Leave it out to pick one."),
]
Reason = Annotated[str | None, typer.Option(metavar="TEXT", help="Why. It is kept with the task.")]


class Killed(TypedDict):
    run_id: str
    task_id: str | None


class AllKilled(TypedDict):
    killed: list[Killed]


class OfTask(TypedDict):
    task_id: NotRequired[str | None]


class Shown(OfTask):
    action: str
    target: str
    run_id: str


class Moved(TypedDict):
    run: ListedRun


def is_hitl(run: Run) -> bool:
    return run.mode == "hitl"


def reason_or_default(tx: Tx, reason: str | None) -> str:
    """A person owes nobody a reason. An agent owes one to the person."""
    if reason is None and calling_run(tx):
        raise Invalid("An agent must say why. Add --reason TEXT.")
    return "The person gave no reason." if reason is None else reason


def kill_all(doomed: Sequence[Run], reason: str | None, as_json: bool) -> None:
    distinct = {run.id: run for run in doomed}.values()
    with context.store().write() as tx:
        why = reason_or_default(tx, reason)
        ended = [requests.kill(tx, run, why) for run in distinct]
    if not presence.find(context.paths()):
        from pdx.supervisor import ending
        from pdx.supervisor.box import Box

        for launch in ended:
            ending.end(Box.at(context.paths(), os.environ), launch, "killed")
    if as_json:
        killed = [Killed(run_id=run.id, task_id=run.task_id) for run in distinct]
        output.ok(**killed[0] if len(doomed) == 1 else AllKilled(killed=killed))


def kill(run: Run, reason: str, as_json: bool) -> None:
    kill_all([run], reason, as_json)


def in_tmux(run: Run) -> Launch:
    with context.store().read() as tx:
        launch = launches.supervised(tx, run)
    if not is_hitl(run):
        raise Invalid(
            f"{run.id} is headless, so it has no session. Watch it with `pdx run transcript "
            f"{run.id} --follow`, or give it one with `pdx promote {run.id}`."
        )
    return launch


def show(run: Run, **fields: Unpack[OfTask]) -> None:
    from pdx.hosts import terminals

    launch = in_tmux(run)
    terminals.show(context.paths(), os.environ, launch)
    shown: Shown = {"action": "tmux_attached", "target": launch.name, "run_id": run.id, **fields}
    output.ok(**shown)


_PATIENCE_SECONDS = 120


def move(given: str | None, mode: Mode, as_json: bool) -> None:
    store, roles = context.store(), context.config().rules.roles

    def movable(run: Run) -> bool:
        resident = run.agent in roles and roles[run.agent].resident
        return run.mode != mode and bool(run.task_id) and not resident and not lands(run.agent)

    def lands(role: str) -> bool:
        return role in roles and LAND in roles[role].claims

    run = picker.run(store, given, movable)
    if lands(run.agent):
        raise Invalid(
            f"{run.agent} is a program, with no conversation to join. "
            f"To see how the landing goes, run: pdx run transcript {run.id} --follow"
        )
    known = declared().get(run.harness_kind)
    if mode == "hitl" and known and not known.interactive:
        raise Invalid(
            f"{run.id} runs in {run.harness_kind}, which is headless only. Watch it with `pdx run "
            f"transcript {run.id} --follow`, or steer it with `pdx tell {run.id} TEXT`."
        )
    if not presence.find(context.paths()):
        raise Invalid("Only the daemon can move a run, and it is not running. Run: pdx open")
    with store.write() as tx:
        requests.move(tx, run, mode)
    successor = _wait_for_successor(run)
    heir = successor.run
    if as_json:
        output.ok(**Moved(run=run_shape(heir, successor)))
    elif mode == "hitl":
        output.say(f"{heir.id} carries on with {run.task_id}. Join it with: pdx attach {heir.id}")
    else:
        output.say(f"{heir.id} carries on with {run.task_id}, headless.")


def _wait_for_successor(run: Run) -> Launch:
    wait_for(lambda: _successor(run) or not presence.find(context.paths()), _PATIENCE_SECONDS)
    if successor := _successor(run):
        return successor
    raise LaunchError(f"{run.id} has not moved yet. The request is stored; see: pdx run list")


def _successor(run: Run) -> Launch | None:
    with context.store().read() as tx:
        successor, old = launches.successor(tx, run.id), launches.get(tx, run.id)
        task = tasks.get(tx, run.task_id or "")
    # A quick one may have come and gone. One that never started has no exit status.
    if successor and (successor.phase == "live" or successor.exit_status is not None):
        return successor
    if (last := successor or old) and last.phase == "gone":
        raise LaunchError(
            f"{run.id} has no successor. {task.id} is {task.status}, with no attempt spent. "
            "For the cause, see: pdx daemon logs"
        )
    return None
