"""The logins that variables have moved, as the gate spells paths."""

from collections.abc import Iterator, Mapping

from pdx.config import logins
from pdx.gate.disk import real

MOVED_BY = logins.MOVED_BY


def moved(env: Mapping[str, str], home: str, root: str) -> Iterator[tuple[str, str]]:
    """Each place that a variable names, and the usual place that it stands for."""
    return ((real(place), usual) for place, usual in logins.moved(env, home, root))
