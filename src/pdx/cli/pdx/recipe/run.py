from contextlib import suppress
from pathlib import Path
from typing import Annotated, NotRequired, TypedDict

import typer

from pdx.cli.shared import context, output, stdin, unchecked
from pdx.cli.shared.caller import calling_run
from pdx.cli.shared.opening import ready_store
from pdx.cli.shared.recipes import Name, QueuedStep, draw
from pdx.domain.errors import Invalid
from pdx.domain.records import GLOBAL, SYSTEM_RUN, Run
from pdx.recipes import running
from pdx.store.graph import edges
from pdx.store.transaction import Tx
from pdx.supervisor import presence
from pdx.views.listing import task_shape
from pdx.workspace import git, work


class _DryRun(Exception):
    """Undoes a dry run, which is the real thing up to the commit."""


class Answer(TypedDict):
    tasks: list[QueuedStep]
    dry_run: bool
    unchecked: NotRequired[bool]


def command(
    name: Name,
    directory: Annotated[
        str | None,
        typer.Option("--in", metavar="DIR", help="The repo to work in. Defaults to this one."),
    ] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Set a parameter.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check it and draw its tasks, but queue nothing.")
    ] = False,
    as_json: output.Json = False,
    hold: Annotated[
        bool, typer.Option("--hold", help="Have whatever it lands wait for `pdx land`.")
    ] = False,
    priority: Annotated[
        int | None, typer.Option(metavar="N", help="Higher runs first. The usual is 0.")
    ] = None,
    piped: Annotated[
        str | None, typer.Option("--stdin", metavar="KEY", help="Read this parameter from stdin.")
    ] = None,
) -> None:
    """Queue all the tasks of a recipe.

    If anything is wrong, nothing is queued.

    Example:
      pdx recipe run bugfix --in ~/src/shop --set bug="An empty cart totals NaN"
    """
    values, store, config = parse_values(settings or []), ready_store(), context.config()
    if piped is not None:
        if piped in values:
            raise Invalid(f"--set and --stdin both give {piped[:80]}. Give it one way.")
        values[piped] = stdin.text("its value", config.rules.max_body_bytes).strip()
    with suppress(_DryRun), store.write() as tx:
        agent = calling_run(tx)
        queued = running.run(
            tx,
            config,
            name,
            values=values,
            hold=hold,
            priority=priority,
            scope_id=_scope(tx, directory, agent),
            run_id=agent.id if agent else SYSTEM_RUN,
            origin="agent" if agent else "person",
        )
        shapes: list[QueuedStep] = [
            {**task_shape(tx, task), "waits_for": edges.awaited(tx, task.id)} for task in queued
        ]
        risked = unchecked.repos_of(tx, config, queued)
        if dry_run:
            raise _DryRun
    if as_json:
        answer = Answer(tasks=shapes, dry_run=dry_run)
        if risked:
            answer["unchecked"] = True
        output.ok(**answer)
        return
    draw(shapes, with_ids=not dry_run)
    unchecked.mention(risked)
    if dry_run:
        output.say("\nThis was a dry run. Nothing was queued.")
    elif not presence.find(context.paths()):
        output.say("\nThe box is closed, so these wait for: pdx open")


def parse_values(settings: list[str]) -> dict[str, str | list[str]]:
    given: dict[str, list[str]] = {}
    for setting in settings:
        key, equals, value = setting.partition("=")
        if not equals:
            raise Invalid(f"--set takes KEY=VALUE, and {setting[:80]!r} has no '='.")
        given.setdefault(key.strip(), []).append(value)
    return {key: each[0] if len(each) == 1 else each for key, each in given.items()}


def _scope(tx: Tx, directory: str | None, agent: Run | None) -> str:
    if directory is None and agent:
        return agent.scope_id
    place = git.top_level(Path.cwd()) if directory is None else directory
    return GLOBAL if place is None else work.scope_at(tx, place).id
