"""The flags that `pdx open` passes on to the daemon."""

from typing import Annotated

import typer

MaxAfk = Annotated[
    int | None,
    typer.Option(min=1, metavar="N", help="Headless runs at once. Defaults to the config, else 4."),
]
Interval = Annotated[
    float | None,
    typer.Option(
        min=0.01, metavar="S", help="The safety-net poll. Defaults to the config, else 5."
    ),
]


def overrides(max_afk: int | None, interval_seconds: float | None) -> dict[str, float]:
    given = {"max_afk": max_afk, "interval_seconds": interval_seconds}
    return {name: value for name, value in given.items() if value is not None}
