"""What carries one request to a forge, and brings back whatever it answers."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from pdx.config.sizes import over
from pdx.forges.errors import BadLogin, BadReply, Unreachable

TRIES_AGAIN = "The box tries again, ever less often."


@dataclass(frozen=True)
class Reply:
    status: int
    # By names in lower case.
    headers: Mapping[str, str]
    body: bytes


class Transport(Protocol):
    def send(self, method: str, path: str, body: bytes | None) -> Reply:
        """`path` starts at the root of the API, with no slash."""

    def end_of(self, path: str, size: int) -> bytes:
        """The last bytes of a text of any length, or none if it cannot be had."""

    def bad_login(self, said: str) -> BadLogin:
        """With the way to give it a better one."""


def unreachable(site: str, why: str) -> Unreachable:
    return Unreachable(f"Cannot reach {site}", f"{why}\n\n{TRIES_AGAIN}")


def too_slow(site: str, seconds: float) -> Unreachable:
    why = f"It did not answer within {seconds:g} s, which is limits.forge_seconds."
    return unreachable(site, why)


def unreadable(site: str, why: str) -> BadReply:
    return BadReply(f"Cannot read what {site} answers", why)


def too_large(site: str, limit: int) -> BadReply:
    return unreadable(site, over("Its answer", limit, "forge_reply_bytes", "See why it is so long"))
