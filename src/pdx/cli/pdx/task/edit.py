from typing import Annotated

import typer

from pdx.cli.pdx import _steering
from pdx.cli.shared import context, output, stdin
from pdx.domain.errors import Invalid
from pdx.domain.records import BROKEN, Task
from pdx.domain.text import one_line
from pdx.store.graph import editing
from pdx.store.records import tasks
from pdx.store.transaction import Tx
from pdx.views.listing import task_shape


def command(
    task: Annotated[str, typer.Argument(metavar="TASK", help="Any task of the piece of work.")],
    title: Annotated[str | None, typer.Option(metavar="TEXT", help="The new title.")] = None,
    body: Annotated[str | None, typer.Option(metavar="TEXT", help="The new details.")] = None,
    from_stdin: Annotated[bool, typer.Option("--stdin", help="Read the body from stdin.")] = False,
    priority: Annotated[
        int | None, typer.Option(metavar="N", help="Higher runs first. The usual is 0.")
    ] = None,
    go_ahead: Annotated[
        bool, typer.Option("--go-ahead", help="Stop waiting for work that was dropped.")
    ] = False,
    hold: Annotated[
        bool, typer.Option("--hold", help="Have it wait for `pdx land`, even if it has started.")
    ] = False,
    as_json: output.Json = False,
) -> None:
    """Change work that has not started.

    A new priority goes to the whole piece of work, even if part of it has started. To steer a task
    that an agent holds, use `pdx tell`.

    Example:
      pdx task edit task_amber-fox --priority 5
      pdx task edit task_amber-fox --title "Round totals half to even"
    """
    body = stdin.body(body, from_stdin, context.config().rules.max_body_bytes)
    if title is None and body is None and priority is None and not go_ahead and not hold:
        raise Invalid(
            "Say what to change: --title, --body, --stdin, --priority, --hold or --go-ahead."
        )
    with context.store().write() as tx:
        edited = tasks.resolve(tx, task)
        run_id = _editor(tx, edited)
        if priority is not None:
            edited = editing.prioritise(tx, edited.id, priority, run_id)
        if title is not None or body is not None:
            edited = editing.reword(tx, edited.id, title, body, run_id)
        if go_ahead:
            edited = editing.go_ahead(tx, edited.id, run_id)
        # The name may have led to another task. A refusal undoes the edit.
        _editor(tx, edited)
        if hold:
            from pdx.workspace.changes import deciding

            is_close = deciding.hold(tx, context.paths(), edited.id, run_id)
        shape = task_shape(tx, edited)
    shape["priority"] = edited.priority
    if as_json:
        output.ok(**_steering.One(task=shape))
        return
    output.say(f"Edited {edited.id}: {one_line(edited.title, 100)}")
    if priority is not None:
        lifted = f", and runs at {edited.priority} while more urgent work waits for it"
        output.say(f"It has priority {priority}{lifted * (edited.priority > priority)}.")
    if hold:
        output.say(f"Once checked, it waits for: pdx land {edited.id}")
        if is_close:
            output.say("Hope is landing it now. If her check has already ended, this is too late.")
    if edited.status in BROKEN:
        output.say(f"It is {edited.status}. To run it again: pdx task replay {edited.id}")


def _editor(tx: Tx, task: Task) -> str:
    return _steering.steering_run(tx, "edit what another queued", task.created_by_run_id)
