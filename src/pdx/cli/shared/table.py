"""A list for people: aligned on a terminal, and never cut short in a pipe."""

import sys
from collections.abc import Sequence

from pdx.cli.shared import output
from pdx.domain.text import one_line
from pdx.system.masking import known

_STYLES = {
    **dict.fromkeys(["live", "claimed", "running", "working"], "cyan"),
    **dict.fromkeys(["failed", "dead_letter", "timed_out"], "red"),
    **dict.fromkeys(["queued", "waiting"], "yellow"),
    **dict.fromkeys(["cancelled", "ended"], "dim"),
    "done": "green",
}


def show(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """The last column is free text, and the only one that gives way to a narrow terminal."""
    from rich.cells import cell_len, set_cell_size
    from rich.text import Text

    mask = known.mask()
    cells = [
        [heading.upper() for heading in headings],
        *([one_line(mask.text(cell)) for cell in row] for row in rows),
    ]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)][:-1]
    console = output.console()
    for number, row in enumerate(cells):
        line = Text(style="" if number else "bold")
        for cell, width in zip(row, widths, strict=False):
            line.append(set_cell_size(cell, width + 2), _STYLES.get(cell))
        line.append(row[-1])
        if sys.stdout.isatty():
            line.truncate(
                max(console.width, sum(widths) + 2 * len(widths) + 12), overflow="ellipsis"
            )
        line.rstrip()
        console.print(line, soft_wrap=True)
