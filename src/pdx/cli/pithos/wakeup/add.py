from typing import Annotated, TypedDict

from typer import Option

from pdx.cli.shared import context, output, scheduling, task_flags
from pdx.domain.errors import Invalid
from pdx.domain.moments import parse_future, parse_span
from pdx.scheduling import wakeups
from pdx.store.records import runs
from pdx.views.schedules import ScheduleShape, schedule_shape


class Answer(TypedDict):
    wakeup: ScheduleShape


def command(
    title: Annotated[str, Option(metavar="TEXT", help="What to do when you are woken.")],
    after: Annotated[
        str | None, Option(metavar="SPAN", help="Once, after a span such as 20m or 2h.")
    ] = None,
    at: scheduling.At = None,
    from_stdin: task_flags.Body = False,
    run: task_flags.ActingRun = None,
) -> None:
    """Be woken once, later.

    Finish your task as usual. At that time a task like it is queued in your scope and chain, for
    a new run that knows only what you write here. A resident role gets a message instead.

    Example:
      pithos wakeup add --after 2h --title "See whether the nightly job passed"
    """
    if (after is None) == (at is None):
        raise Invalid("Say when, with exactly one of --after and --at.")
    body = task_flags.body() if from_stdin else title
    zone, config = scheduling.time_zone(None, at is not None), context.pithos_config()
    with context.pithos_store().write() as tx:
        if at is None:
            moment = tx.now + parse_span(after or "", "--after")
        else:
            moment = parse_future(at, zone, tx.now)
        agent = runs.live(tx, context.acting_run(run))
        wakeup = wakeups.add(tx, config, agent, title, body, moment, zone, by_span=at is None)
        shape = schedule_shape(tx, wakeup)
    output.ok(**Answer(wakeup=shape))
