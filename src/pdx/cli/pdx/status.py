import shutil
import sys
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from typer import Option

from pdx.cli.shared import context, output
from pdx.domain.errors import Invalid

if TYPE_CHECKING:
    from rich.text import Text

    from pdx.store.reports.overview import Filter
    from pdx.views.overview.shapes import Overview
    from pdx.views.overview.source import Source

_EVERYTHING = 10**9
_POLL_SECONDS = 0.1
# Ages grow and approvals lapse with no event.
_REDRAW_SECONDS = 5


def command(
    watch: Annotated[bool, Option("--watch", help="Keep it up to date until Ctrl-C.")] = False,
    at: Annotated[
        str | None,
        Option(metavar="TIME", help="Show a past moment, such as 2h, 03:15 or 2026-03-01T09:30."),
    ] = None,
    everything: Annotated[
        bool, Option("--all", help="Leave nothing out, however long it gets.")
    ] = False,
    as_json: output.Json = False,
) -> None:
    """Show what waits on you, what moves and what is planned.

    It fits one screen and says what it left out. Each task has five lamps: claimed, gate active,
    required artifacts, check and landed. It works with the box closed.

    Example:
      pdx status --watch
      pdx status --at 03:15
    """
    from pdx.domain.moments import parse_past
    from pdx.store.reports.overview import Filter
    from pdx.views.overview.source import Source

    if watch and at is not None:
        raise Invalid("The past does not change, so --at cannot be watched. Drop one of the two.")
    source = Source(context.paths(), context.store())
    wanted = Filter(limit=_EVERYTHING) if everything else Filter()
    if watch and sys.stdout.isatty() and not as_json:
        _watch(source, wanted)
    moment = None if at is None else parse_past(at, time.time())
    for view in _changes(source, wanted) if watch else [source.overview(moment, wanted)]:
        if as_json:
            output.ok(**view)
        else:
            output.console().print(_screen(view, everything), soft_wrap=True)
        sys.stdout.flush()


def _screen(view: "Overview", everything: bool = False) -> "Text":
    from rich.text import Text

    from pdx.views.overview import screen

    width, height = shutil.get_terminal_size()
    # One line is left for the prompt.
    return Text("\n").join(screen.draw(view, width, None if everything else height - 1))


def _changes(source: "Source", wanted: "Filter", redraw: bool = False) -> Iterator["Overview"]:
    seen = None
    while True:
        tick = (time.monotonic() // _REDRAW_SECONDS, shutil.get_terminal_size()) if redraw else None
        if (latest := (source.revision(), tick)) != seen:
            seen = latest
            yield source.overview(None, wanted)
        time.sleep(_POLL_SECONDS)


def _watch(source: "Source", wanted: "Filter") -> None:
    with output.console().screen() as screen:
        for view in _changes(source, wanted, redraw=True):
            screen.update(_screen(view))
