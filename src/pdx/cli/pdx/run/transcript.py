import os
import sys
import time
from collections import deque
from collections.abc import Iterable
from typing import Annotated, TypedDict

import typer

from pdx.cli.shared import caller, context, output, picker
from pdx.domain.records import Run
from pdx.harness import registry
from pdx.harness.protocol import Cursor, Entry
from pdx.store.records import runs
from pdx.store.supervision import launches
from pdx.views import transcript
from pdx.views.transcript import Lens, Step, StepShape

_FOLLOW_SECONDS = 0.25
_ROLE_COLOURS = {
    "USER": "bold cyan",
    "ASSISTANT": "bold green",
    "TOOL": "yellow",
    "ERROR": "bold red",
    "STDERR": "red",
}
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "dim"}


class Answer(TypedDict):
    run_id: str
    steps: list[StepShape]


def command(
    run_id: Annotated[
        str | None, typer.Argument(metavar="RUN", help="The run. Leave it out to pick one.")
    ] = None,
    limit: Annotated[
        int, typer.Option(min=0, metavar="N", help="Show the last N steps, or all with 0.")
    ] = 20,
    lens: Annotated[
        Lens,
        typer.Option(
            help="summary is what was said; normal adds tool calls; verbose cuts nothing, "
            "and adds diffs and command output."
        ),
    ] = "normal",
    follow: Annotated[
        bool, typer.Option("--follow", help="Keep printing until the run ends.")
    ] = False,
    as_json: output.Json = False,
) -> None:
    """Read what a run said and did.

    Times are UTC. For a command harness, this shows its output. With --follow, --json prints
    one object for each batch of steps.

    Example: pdx run transcript run_calm-red-fox --lens verbose --follow
    """
    paths, run = context.paths(), picker.run(context.store(), run_id)
    cursor: Cursor = {}
    run, going = _look(run)
    latest = deque(transcript.read(paths, run, lens, cursor), limit or None)
    latest.extend(() if latest else _screen(run, lens))
    _show(run, latest, as_json)
    if not (latest or as_json or (follow and going)):
        print(f"{run.id} has no transcript{' yet' if going else ''}.", file=sys.stderr, flush=True)
    while follow and going:
        time.sleep(_FOLLOW_SECONDS)
        run, going = _look(run)
        if fresh := list(transcript.read(paths, run, lens, cursor)):
            _show(run, fresh, as_json)


def _look(run: Run) -> tuple[Run, bool]:
    """The run as it is now, and whether it may write more."""
    with context.store().read() as tx:
        caller.require_readable(tx, run.id)
        run, launch = runs.get(tx, run.id), launches.get(tx, run.id)
    return run, launch.phase != "gone" if launch else run.status == "live"


def _screen(run: Run, lens: Lens) -> Iterable[Step]:
    """A command in a terminal keeps no log, so its screen is all there is."""
    if run.mode == "afk" or registry.declaration(run.harness_kind).keeps_transcript:
        return ()
    from pdx.hosts.registry import find, hosts

    with context.store().read() as tx:
        launch = launches.get(tx, run.id)
    every = hosts(context.paths(), os.environ)
    host = find(every, launch.host if launch else None, run.mode)
    lines = host.output(run.id).strip().splitlines()
    return transcript.steps((Entry("", "output", line, "screen") for line in lines), lens)


def _show(run: Run, steps: Iterable[Step], as_json: bool) -> None:
    if as_json:
        output.ok(**Answer(run_id=run.id, steps=[step.as_json() for step in steps]))
    else:
        for step in steps:
            first, *rest = step.text.split("\n")
            print(output.paint(step.head, _ROLE_COLOURS.get(step.role, "dim")), first)
            for line in rest:
                print(f"    {line}")
            for line in step.detail.splitlines():
                style = _DIFF_COLOURS.get(line[:1]) if step.is_diff else "dim"
                print("   ", output.paint(line, style))
    sys.stdout.flush()
