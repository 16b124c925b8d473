from typing import Annotated

from typer import Option

from pdx.cli import context, output, timed
from pdx.cli.pdx import _standing
from pdx.cli.pdx._ready import ready_store
from pdx.domain.timing import exact_span
from pdx.inlets import monitors
from pdx.system.files import absolute
from pdx.views.timed import monitor_shape


def command(
    name: timed.Name,
    words: timed.Command,
    every: timed.Every = "5m",
    title: Annotated[
        str | None, Option(metavar="TEXT", help="The title of the event that a change raises.")
    ] = None,
    directory: Annotated[
        str | None, Option("--in", metavar="DIR", help="Where to run it. Defaults to here.")
    ] = None,
    timeout: timed.Timeout = "1m",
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
        agent = _standing.author(tx)
    watch = timed.watch(config, words, str(absolute(directory or ".")), every, timeout, agent)
    with store.write() as tx:
        monitor = monitors.add(tx, config, name, title or f"{name} has changed", watch)
    if as_json:
        output.ok(monitor=monitor_shape(monitor))
        return
    output.say(f"Monitoring {name} every {exact_span(watch.every)}, in {watch.cwd}.")
    _standing.mention_a_closed_box()
