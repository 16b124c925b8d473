"""How commands print."""

import json
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pdx.domain.text import printable

if TYPE_CHECKING:
    from rich.console import Console

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


def ok(**fields: Any) -> None:
    print(json.dumps({"ok": True, **fields}))


def say(text: str) -> None:
    print(printable(text))


def console() -> "Console":
    """A new one each time: a warm server's next caller has another terminal."""
    from rich.console import Console

    return Console(markup=False, emoji=False, highlight=False)
