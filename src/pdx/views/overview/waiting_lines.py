"""A waiting item in a terminal. Its command is never cut, since it would then do something else."""

import math
from collections.abc import Iterable

from rich.cells import cell_len
from rich.text import Text

from pdx.domain.text import one_line
from pdx.domain.times import span
from pdx.views.overview.shapes import Wait

_COLOURS = {
    "approval": "yellow",
    "alert": "red",
    "pause": "red",
    "budget": "red",
    "landing": "yellow",
    "held": "cyan",
}
_INDENT = 16
# Less of a title than this says nothing.
_LEAST_TITLE = 18


class Whole(Text):
    """A line that a narrow terminal must wrap, and not cut."""


def full(item: Wait, width: int, cut: bool = True) -> list[Text]:
    """On one line if all of it fits, and else with its command underneath."""
    line, command = _words(item), one_line(item["command"])
    if line.cell_len + 2 + cell_len(command) <= width:
        return [_beside(line, command, width)]
    if cut:
        line.truncate(width, overflow="ellipsis")
    indent = " " * max(min(_INDENT, width - cell_len(command)), 0)
    return [Whole.assemble(line), Whole.assemble(indent, (command, "bold"))]


def brief(item: Wait, width: int) -> list[Text]:
    """On one line, if enough of its title fits. Nobody is asked to approve half a call."""
    line, command = _words(item), one_line(item["command"])
    room = width - cell_len(command) - 2
    if item["kind"] == "approval" or room < _INDENT + _LEAST_TITLE:
        return full(item, width)
    line.truncate(room, overflow="ellipsis")
    return [_beside(line, command, width)]


def height(lines: Iterable[Text], width: int) -> int:
    """The rows that a terminal needs for these lines."""
    return sum(max(math.ceil(line.cell_len / max(width, 1)), 1) for line in lines)


def _words(item: Wait) -> Text:
    return Text.assemble(
        (f"{span(item['age_seconds']):>4} ", "dim"),
        (f"{item['kind']:<11}", _COLOURS.get(item["kind"], "magenta")),
        one_line(item["title"]),
        (f": {item['cause']}" if item["cause"] else "", "dim"),
    )


def _beside(line: Text, command: str, width: int) -> Text:
    return Text.assemble(line, " " * (width - line.cell_len - cell_len(command)), (command, "bold"))
