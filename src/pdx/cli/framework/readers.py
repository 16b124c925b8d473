"""Whose model gets a command's output. Every command asks, so this imports nothing heavy."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from pdx.store.withholding.places import UNKNOWN_MODEL

# The run that the command in hand names with `--run`, which then reads what it prints.
named_run: str | None = None


@contextmanager
def acting_for(run_id: str | None) -> Iterator[None]:
    global named_run
    named_run = run_id
    try:
        yield
    finally:
        named_run = None


def reader() -> str | None:
    """The run whose model gets this command's output: empty if unknown, None for a person."""
    env = os.environ
    # An agent may be sent what a check prints.
    unknown = "" if env.get(UNKNOWN_MODEL) or env.get("PDX_REPO") else None
    return env.get("PITHOS_RUN_ID") or (named_run if unknown is None else unknown)
