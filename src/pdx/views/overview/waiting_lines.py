"""A waiting item in a terminal. Its command is never cut, since it would then do something else."""

import math
from collections.abc import Iterable, Sequence

from rich.cells import cell_len, set_cell_size
from rich.text import Text

from pdx.domain.text import one_line
from pdx.domain.times import span
from pdx.views.overview.phrases import GAP
from pdx.views.overview.shapes import Wait

_COLOURS = {
    "approval": "yellow",
    "alert": "red",
    "pause": "red",
    "budget": "red",
    "landing": "yellow",
    "held": "cyan",
    "proposed": "yellow",
}
_INDENT = 16
# In place of a command with a long list of ids.
_ELSEWHERE = "pdx status --all"
# Less of a title than this says nothing.
_LEAST_TITLE = 18
# In fewer cells than this, the end of a log gets them all.
_BOTH_ENDS = 60


class Whole(Text):
    """A line that a narrow terminal must wrap, and not cut."""


def fitted(items: Sequence[Wait], width: int, room: float, cut: bool = True) -> list[list[Text]]:
    """The lines of each item: in full for as many as there is room for, and brief for the rest."""
    entries = [_brief(item, width) for item in items]
    spare = room - sum(height(each, width) for each in entries)
    for form in (_full, _roomy):
        for index, item in enumerate(items):
            full = form(item, width, cut)
            if (more := height(full, width) - height(entries[index], width)) <= spare:
                entries[index], spare = full, spare - more
    return entries


def with_cause(title: str, cause: str, width: int | None) -> Text:
    """A long title leaves half of `width` to its cause."""
    words = Text(one_line(title))
    if cause and width:
        words.truncate(max(width // 2, width - cell_len(cause) - 2), overflow="ellipsis")
        cause = _within(cause, width - words.cell_len - 2)
    return Text.assemble(words, (f": {cause}" if cause else "", "dim"))


def _within(cause: str, width: int) -> str:
    """A sentence is left to be cut at its end. Of a log, the end is kept."""
    if GAP not in cause or cell_len(cause) <= width or width < 2:
        return cause
    start = set_cell_size(cause, width // 4) if width >= _BOTH_ENDS else ""
    end = cause.rpartition(GAP)[2][-width:]
    while cell_len(f"{start}…{end}") > width:
        end = end[1:]
    return f"{set_cell_size(cause, width - cell_len(end) - 1).rstrip()}…{end}"


def _roomy(item: Wait, width: int, cut: bool) -> list[Text]:
    """A long cause has a line to itself."""
    if not cut or cell_len(item["cause"]) <= max(width - _INDENT, 0):
        return _full(item, width, cut)
    title, cause = _words({**item, "cause": ""}), _within(item["cause"], width - _INDENT)
    lines = [title, Text(" " * _INDENT + cause, "dim")]
    for line in lines:
        line.truncate(width, overflow="ellipsis")
    return [*lines, _full(item, width)[-1]]


def _full(item: Wait, width: int, cut: bool = True) -> list[Text]:
    """On one line if all of it fits, and else with its command underneath."""
    line, command = _words(item), one_line(item["command"])
    if line.cell_len + 2 + cell_len(command) <= width:
        return [_beside(line, command, width)]
    if cut:
        line = _words(item, width - _INDENT)
        line.truncate(width, overflow="ellipsis")
    indent = " " * max(min(_INDENT, width - cell_len(command)), 0)
    return [Whole.assemble(line), Whole.assemble(indent, (command, "bold"))]


def _brief(item: Wait, width: int) -> list[Text]:
    """On one line, if enough of its title fits. Nobody is asked to approve half a call."""
    line, command = _words(item), one_line(item["command"])
    if item["also"] and cell_len(command) > 2 * width:
        command = _ELSEWHERE
    room = width - cell_len(command) - 2
    if item["kind"] == "approval" or room < _INDENT + _LEAST_TITLE:
        return _full({**item, "command": command}, width)
    if GAP in item["cause"]:
        line = _words(item, room - _INDENT)
    line.truncate(room, overflow="ellipsis")
    return [_beside(line, command, width)]


def height(lines: Iterable[Text], width: int) -> int:
    """The rows that a terminal needs for these lines."""
    return sum(max(math.ceil(line.cell_len / max(width, 1)), 1) for line in lines)


def _words(item: Wait, width: int | None = None) -> Text:
    return Text.assemble(
        (f"{span(item['age_seconds']):>4} ", "dim"),
        (f"{item['kind']:<11}", _COLOURS.get(item["kind"], "magenta")),
        with_cause(item["title"], _cause(item), width),
    )


def _cause(item: Wait) -> str:
    """It says where to read what the command does not show."""
    if item["kind"] == "held":
        return f"{item['cause']}, see pdx diff"
    return "see pdx show" if item["command"].startswith("pdx dismiss") else item["cause"]


def _beside(line: Text, command: str, width: int) -> Text:
    return Text.assemble(line, " " * (width - line.cell_len - cell_len(command)), (command, "bold"))
