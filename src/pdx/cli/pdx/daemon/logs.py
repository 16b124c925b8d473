import time
from collections import deque
from typing import Annotated

import typer

from pdx.cli.shared import context
from pdx.domain.errors import Invalid
from pdx.domain.moments import parse_since
from pdx.system.log import records


def command(
    limit: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="The newest N records. Defaults to 100.")
    ] = None,
    every: Annotated[bool, typer.Option("--all", help="Every record that is kept.")] = False,
    since: Annotated[
        str | None,
        typer.Option(metavar="WHEN", help="Such as 30m, 6h, 2d, 1w, today, yesterday or a time."),
    ] = None,
) -> None:
    """Print the daemon's log as JSON lines.

    Example:
      pdx daemon logs --since 30m
    """
    if every and limit is not None:
        raise Invalid("--limit and --all conflict. Give one.")
    start = parse_since(since, time.time()) if since else 0
    lines = (line for moment, line in records(context.paths().log) if moment >= start)
    for line in lines if every else deque(lines, limit or 100):
        print(line)
