from typing import Annotated, TypedDict

from typer import Option

from pdx.cli.shared import context, output, scheduling
from pdx.cli.shared.task_flags import ActingRun
from pdx.domain import ids
from pdx.scheduling import monitors, wakeups
from pdx.store.records import runs, scopes
from pdx.views.schedules import MonitorShape, monitor_shape


class Answer(TypedDict):
    monitor: MonitorShape


def command(
    words: scheduling.Command,
    title: Annotated[str, Option(metavar="TEXT", help="What to do when the output changes.")],
    every: scheduling.Every = "5m",
    timeout: scheduling.Timeout = "1m",
    run: ActingRun = None,
) -> None:
    """Be woken once, when a command's output changes.

    It runs in your scope's directory, must exit 0, and must be one that the gate allows you
    without asking. You are woken as by `pithos wakeup add`, with the diff, or after a day of no
    change.

    Example:
      pithos monitor add --title "Look at the new commits" --every 2m -- git ls-remote origin main
    """
    store, config = context.pithos_store(), context.pithos_config()
    with store.read() as tx:
        agent = runs.live(tx, context.acting_run(run))
        cwd = scopes.get(tx, agent.scope_id).canonical_path or str(config.paths.data)
    watch = scheduling.watch(config, words, cwd, every, timeout, agent)
    with store.write() as tx:
        sleeper = wakeups.admit_sleeper(tx, config, agent)
        monitor = monitors.add(tx, config, ids.new("monitor"), title, watch, sleeper)
    output.ok(**Answer(monitor=monitor_shape(monitor)))
