from dataclasses import replace
from typing import Annotated, TypedDict

from typer import Option

from pdx.cli.pdx.recipe.run import parse_values
from pdx.cli.shared import context, output, scheduling, stdin
from pdx.cli.shared.context import require_place
from pdx.cli.shared.opening import ready_store
from pdx.domain.errors import Invalid
from pdx.domain.moments import parse_future, parse_span, show
from pdx.domain.records import SYSTEM_RUN
from pdx.domain.timing import Timing, parse_cron
from pdx.scheduling import schedules
from pdx.store.scheduling.timetable import Job, Schedule
from pdx.views.schedules import ScheduleShape, schedule_shape
from pdx.workspace import work


class Answer(TypedDict):
    schedule: ScheduleShape


def command(
    name: scheduling.Name,
    cron: Annotated[
        str | None, Option(metavar="EXPR", help='By cron, such as "30 9 * * mon-fri".')
    ] = None,
    every: Annotated[
        str | None, Option(metavar="SPAN", help="On an interval, such as 10m, 6h or 1d.")
    ] = None,
    at: scheduling.At = None,
    tz: Annotated[
        str | None, Option(metavar="ZONE", help="Such as Europe/Berlin. Defaults to yours.")
    ] = None,
    title: Annotated[str | None, Option(metavar="TEXT", help="The task, in a line.")] = None,
    body: Annotated[
        str | None, Option(metavar="TEXT", help="The details. Defaults to the title.")
    ] = None,
    from_stdin: Annotated[bool, Option("--stdin", help="Read the body from stdin.")] = False,
    to: Annotated[
        str | None, Option(metavar="CAP", help="The capability to take it. Defaults to triage.")
    ] = None,
    directory: Annotated[
        str | None, Option("--in", metavar="DIR", help="The repo to work in.")
    ] = None,
    worktree: Annotated[bool, Option("--worktree", help="Work in a new worktree.")] = False,
    land: Annotated[bool, Option("--land", help="Then merge the work onto trunk.")] = False,
    recipe: Annotated[
        str | None, Option(metavar="NAME", help="Run this recipe in place of one task.")
    ] = None,
    settings: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="A parameter of the recipe.")
    ] = None,
    as_json: output.Json = False,
) -> None:
    """Queue a task or a recipe at set times.

    Give one of --cron, --every and --at. Turns missed while the box was closed fire once. A turn
    is skipped while the work of the last one is unfinished.

    Example:
      pdx schedule add deps --cron "0 7 * * mon" --title "Update the dependencies" --in .
      pdx schedule add audit --every 1d --recipe review --set subject="New commits" --in .
    """
    if [cron, every, at].count(None) != 2:
        raise Invalid("Say when, with exactly one of --cron, --every and --at.")
    if recipe is None:
        if title is None or settings:
            raise Invalid("Say what to queue: a task with --title, or --recipe with its --set.")
        details = stdin.body(body, from_stdin, context.config().rules.max_body_bytes) or title
        job = Job(title, details, to or "triage", worktree=worktree, land=land)
        require_place(directory, to or "triage", worktree or land)
    elif title or body or from_stdin or to or worktree or land:
        raise Invalid("A recipe describes its own tasks. With --recipe, give only --set and --in.")
    else:
        job = Job(recipe=recipe, values=parse_values(settings or []))
    zone, store, config = scheduling.time_zone(tz, every is None), ready_store(), context.config()
    with store.write() as tx:
        agent = scheduling.author(tx)
        timing, first = _when(cron, every, at, zone, tx.now)
        if directory is not None:
            job = replace(job, directory=work.scope_at(tx, directory).canonical_path)
        schedule = Schedule(name, timing, job, first)
        schedules.add(tx, config, schedule, agent.id if agent else SYSTEM_RUN)
        shape = schedule_shape(tx, schedule)
    if as_json:
        output.ok(**Answer(schedule=shape))
        return
    output.say(f"Scheduled {name}. Next: {show(first, zone)}.")
    scheduling.mention_a_closed_box()


def _when(
    cron: str | None, every: str | None, at: str | None, zone: str, now: float
) -> tuple[Timing, float]:
    if at is not None:
        return Timing(zone), parse_future(at, zone, now)
    if every is not None:
        timing = Timing(zone, every=parse_span(every, "--every"))
    else:
        timing = parse_cron(cron or "", zone, now)
    first = timing.following(now, now)
    assert first is not None
    return timing, first
