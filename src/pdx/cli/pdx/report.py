import shlex
import shutil
import sys
from typing import Annotated

from typer import Option

from pdx.cli.shared import context, output
from pdx.cli.shared.opening import ready_store


def command(
    since: Annotated[
        str | None,
        Option(metavar="WHEN", help="From then on, such as 18:00, 3d or yesterday. Default: 24h."),
    ] = None,
    everything: Annotated[
        bool, Option("--all", help="Leave nothing out, however long it gets.")
    ] = False,
    as_json: output.Json = False,
) -> None:
    """Show the night on one screen.

    It lists what waits on you, what failed, what was denied because nobody answered, what is
    proposed, what landed and what agents suggest, and says what it all cost. It calls no model, and
    works with the box closed. To have it sent each day, set `report.at` in supervisor.toml.

    Example:
      pdx report
      pdx report --since 18:00
    """
    from rich.text import Text

    from pdx.domain.moments import parse_past
    from pdx.views.report import reading, screen

    with ready_store().read() as tx:
        start = None if since is None else parse_past(since, tx.now)
        report = reading.report(tx, context.config(), start)
    if as_json:
        output.ok(**report)
        return
    width, height = shutil.get_terminal_size((screen.COLUMNS, screen.LINES))
    # A short window scrolls. One line is left for the prompt.
    most = (max(height, screen.LINES) if sys.stdout.isatty() else screen.LINES) - 1
    whole = shlex.join(["pdx", "report", "--all", *(["--since", since] if since else [])])
    lines = screen.draw(report, width, None if everything else most, whole)
    output.console().print(Text("\n").join(lines), soft_wrap=True)
