from typing import Annotated, TypedDict

from typer import Option

from pdx.cli.shared import context, output, scheduling
from pdx.cli.shared.opening import ready_store
from pdx.domain.moments import exact_span
from pdx.scheduling import monitors
from pdx.system.files import absolute
from pdx.views.schedules import MonitorShape, monitor_shape


class Answer(TypedDict):
    monitor: MonitorShape


def command(
    name: scheduling.Name,
    words: scheduling.Command,
    every: scheduling.Every = "5m",
    title: Annotated[
        str | None, Option(metavar="TEXT", help="The title of the event that a change raises.")
    ] = None,
    directory: Annotated[
        str | None, Option("--in", metavar="DIR", help="Where to run it. Defaults to here.")
    ] = None,
    timeout: scheduling.Timeout = "1m",
    as_json: output.Json = False,
) -> None:
    """Raise an intake event when a command's output changes.

    The first run sets the baseline. Each later change goes to Envy with a diff. No model is
    called until then. A command that keeps failing raises one Repair Alert.

    Example:
      pdx monitor add upstream --every 10m -- git ls-remote origin main
    """
    store, config = ready_store(), context.config()
    with store.read() as tx:
        agent = scheduling.author(tx)
    watch = scheduling.watch(config, words, str(absolute(directory or ".")), every, timeout, agent)
    with store.write() as tx:
        monitor = monitors.add(tx, config, name, title or f"{name} has changed", watch)
    if as_json:
        output.ok(**Answer(monitor=monitor_shape(monitor)))
        return
    output.say(f"Monitoring {name} every {exact_span(watch.every)}, in {watch.cwd}.")
    scheduling.mention_a_closed_box()
