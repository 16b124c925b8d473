import json
import sys
from typing import Annotated

import typer

from pdx.cli.shared import caller, context
from pdx.config import limits
from pdx.config.sizes import over
from pdx.domain.errors import Invalid
from pdx.harness import logs
from pdx.harness.hooks import confined, events, waiter, wakes
from pdx.store.records import runs

HIDDEN = True


def command(
    event: Annotated[str, typer.Argument(help="The event, such as PreToolUse or Stop.")],
    run: Annotated[str, typer.Option(metavar="ID", help="The run that it happened in.")],
    ask_seconds: Annotated[
        float, typer.Option(min=0, help="The longest that the harness will wait for a person.")
    ] = 0,
) -> None:
    """Take one event from an agent's harness, as JSON on stdin. Only harnesses call this.

    Example: pdx hook --run run_calm-red-fox Stop < event.json
    """
    if event == wakes.EVENT and caller.linked():
        _await_wake(run)
        return
    try:
        facts = logs.parse(_event())
        store = context.store()
        with store.read() as tx:
            found = runs.get(tx, run)
        if caller.linked():
            facts = confined.believed(facts, found, context.paths().run_files(run))
        answer = events.Hook(store, context.config(), found, facts, ask_seconds).answer(event)
    except Exception as error:
        context.note_fault(error)
        cause = str(error) or type(error).__name__
        if event != "PreToolUse":
            print(f"pdx hook {event} failed: {cause}", file=sys.stderr)
            # Not 2, which a harness takes as an order to drop the prompt, or to keep going.
            raise typer.Exit(1) from None
        reason = f"The gate could not decide, so this call did not run: {cause}"
        answer = json.dumps(events.decision(False, reason))
    if answer:
        print(answer)


def _await_wake(run_id: str) -> None:
    """Ends as `waiter.py` does."""
    files = context.paths().run_files(run_id)
    if wakes.wait(files):
        context.store().when_answered(lambda: wakes.claim(files))
        print(waiter.NOTICE, file=sys.stderr)
        raise typer.Exit(2)


def _event() -> bytes:
    limit, data = limits.in_force().call_bytes, bytearray()
    while chunk := sys.stdin.buffer.read(1 << 16):
        data += chunk
        if len(data) > limit:
            raise Invalid(over("The hook's event", limit, "call_bytes", "Make the call smaller"))
    return bytes(data)
