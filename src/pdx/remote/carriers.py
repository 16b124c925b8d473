"""What carries a stream to a host, and makes room there. There is one for each kind of host."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Protocol

from pdx.remote.places import Place
from pdx.remote.stream import Pipe

# After the host's `pdx`, the words that start a far side.
SERVE = ("host", "serve")
# The one ending of a site that is nobody's to put right.
DELETED = "Its pod was deleted."


@dataclass(frozen=True)
class Finding:
    """One line of `pdx host check`."""

    name: str
    ok: bool
    detail: str
    fix: str = ""


class Carrier(Protocol):
    """A site is one far side. It is named by the run that owns it, and perhaps `.WORD` after that.

    Every method may raise `Unreachable`, and has a deadline. Any thread may call any.
    """

    # If not, the whole host is one site, which is always there, and its name is ignored.
    has_many_sites: bool = False
    # Under this, on the far side.
    directory: str

    def make(self, site: str, waiting: Callable[[str], None]) -> None:
        """Returns once it can be dialled, or raises `Refused` and says why. Safe to repeat.

        `waiting` is called about once a second with the reason for a delay, and may raise.
        """

    def pipe(self, site: str) -> Pipe:
        """The standard input and output of a new `pdx host serve` there."""

    def ending(self, site: str) -> str | None:
        """Why the site is gone for good, if that is certain. None if it may still be there."""

    def remove(self, site: str) -> None:
        """Afterwards it is gone, or certain to go. Safe to repeat."""

    def sites(self) -> list[str]:
        """Those of this box that exist and are not yet being removed."""
        return []

    def by_hand(self, site: str) -> str:
        """A command with which a person can look there."""

    def examine(self) -> list[Finding]:
        """What can be told with no far side: the program, the login, the rights."""
        return []


def of(place: Place, env: Mapping[str, str]) -> Carrier:
    """Cheap, and reaches nothing. Raises `Refused` if its library is not installed."""
    found: Carrier = import_module(f"pdx.remote.{place.settings.kind}").carrier(place, env)
    return found
