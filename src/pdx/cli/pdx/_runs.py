"""What the `run` and `task` forms of a command share."""

import os
from typing import Annotated

import typer

from pdx.cli import context, output
from pdx.domain.errors import Invalid
from pdx.domain.launches import Launch
from pdx.domain.records import Run
from pdx.store import launches
from pdx.supervisor import presence, requests

RunId = Annotated[
    str | None,
    typer.Argument(metavar="[RUN]", help="A run id or its prefix. Leave it out to pick one."),
]
TaskId = Annotated[
    str | None,
    typer.Argument(metavar="[TASK]", help="A task id or its prefix. Leave it out to pick one."),
]
Reason = Annotated[str, typer.Option(metavar="TEXT", help="Why. It is kept with the task.")]


def is_hitl(run: Run) -> bool:
    return run.mode == "hitl"


def kill(run: Run, reason: str, as_json: bool) -> None:
    with context.store().write() as tx:
        launch = requests.kill(tx, run, reason)
    if not presence.find(context.paths()):
        from pdx.supervisor import ending
        from pdx.supervisor.box import Box

        ending.end(Box.at(context.paths(), os.environ), launch, "killed")
    if as_json:
        output.ok(run_id=run.id, task_id=run.task_id)


def in_tmux(run: Run) -> Launch:
    with context.store().read() as tx:
        launch = launches.supervised(tx, run)
    if not is_hitl(run):
        raise Invalid(
            f"{run.id} is headless, so it has no tmux session. Watch it with `pdx run transcript "
            f"{run.id} --follow`, or move it into tmux with `pdx promote {run.id}`."
        )
    return launch


def show(run: Run, **fields: str | None) -> None:
    from pdx.hosts.tmux import Tmux

    launch = in_tmux(run)
    Tmux(context.paths(), os.environ).switch(launch.name)
    output.ok(action="tmux_attached", target=launch.name, run_id=run.id, **fields)
