"""How commands print."""

import json
import os
import re
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from pdx.domain.text import printable
from pdx.system.masking import known

if TYPE_CHECKING:
    from rich.console import Console

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]

# What JSON allows raw, but a terminal would obey or a line reader would split on.
_ESCAPED = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_PATCH_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_STATUS_COLOURS = {
    "queued": "yellow",
    "claimed": "cyan",
    "running": "cyan",
    "done": "green",
    "failed": "red",
    "dead_letter": "red",
    "cancelled": "dim",
}


def json_line(value: object) -> str:
    """One compact line. Any script stays readable, which also costs an agent fewer tokens."""
    line = known.masked(json.dumps(value, ensure_ascii=False, separators=(",", ":")))
    return _ESCAPED.sub(lambda found: f"\\u{ord(found[0]):04x}", line)


def ok(**fields: object) -> None:
    """Print a success. A command unpacks a TypedDict here, so that mypy checks its JSON."""
    print(json_line({"ok": True, **fields}))


def say(text: str) -> None:
    print(printable(known.masked(text)))


def wants_colour() -> bool:
    env = os.environ
    return sys.stdout.isatty() and not env.get("NO_COLOR") and env.get("TERM") != "dumb"


def paint(text: str, style: str | None) -> str:
    """`text` in one of rich's styles, such as "bold red", if stdout takes colour."""
    if not (style and wants_colour()):
        return text
    from rich.style import Style

    return Style.parse(style).render(text)


def markdown(text: str) -> None:
    """Print a view. On a terminal, headings are bold and each task's status has a colour."""
    text = printable(known.masked(text))
    if wants_colour():
        text = re.sub(r"(?m)^#+ .*", lambda found: paint(found[0], "bold"), text)
        text = re.sub(
            rf"(?<=\] \[)({'|'.join(_STATUS_COLOURS)})(?=\])",
            lambda found: paint(found[0], _STATUS_COLOURS[found[0]]),
            text,
        )
    print(text)


def patch(text: str) -> None:
    """Print a diff, which ends its own last line. On a terminal it is in colour."""
    text = printable(known.masked(text))
    if wants_colour():
        text = re.sub(
            r"(?m)^(diff --git|[-+@]).*",
            lambda line: paint(line[0], _PATCH_COLOURS.get(line[1], "bold")),
            text,
        )
    print(text, end="")


def console() -> "Console":
    """A new one each time: a warm server's next caller has another terminal."""
    from rich.console import Console

    return Console(
        markup=False, emoji=False, highlight=False, color_system="auto" if wants_colour() else None
    )
