import shutil
import time
from typing import Annotated

from typer import Argument, Option

from pdx.cli.shared import context, output, picker


def command(
    task: Annotated[
        str | None,
        Argument(metavar="[TASK]", help="Any task of the chain. Leave it out to pick a chain."),
    ] = None,
    at: Annotated[
        str | None, Option(metavar="TIME", help="Draw a past moment, as `pdx status --at` does.")
    ] = None,
    files: Annotated[
        bool, Option("--files", help="Show each run's duration, cost and written files.")
    ] = False,
    everything: Annotated[
        bool, Option("--all", help="Draw every task of a chain of over 1,000.")
    ] = False,
    as_json: output.Json = False,
) -> None:
    """Draw a chain: its tasks, their order and their lamps.

    Example:
      pdx graph amber-otter --files
    """
    from rich.text import Text

    from pdx.domain.moments import parse_past
    from pdx.store.reports import listings
    from pdx.views.overview import chain, lanes
    from pdx.views.overview.source import Source

    source = Source(context.paths(), context.store())
    moment = None if at is None else parse_past(at, time.time())
    if task is None:
        with source.read(moment) as tx:
            chains = listings.latest_chains(tx)
        titles = {id: [title] for id, title in chains.items()}
        task = next(iter(chains)) if len(chains) == 1 else picker.choose("chain", titles)
    view = source.chain(task, moment, 10**9 if everything else chain.LIMIT)
    if as_json:
        output.ok(**view)
    else:
        lines = lanes.draw(view, shutil.get_terminal_size().columns, files)
        output.console().print(Text("\n").join(lines), soft_wrap=True)
