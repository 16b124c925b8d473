"""What the gate finds in a call, and what it then says."""

from dataclasses import dataclass
from typing import Literal

Verdict = Literal["allow", "ask", "deny"]


@dataclass(frozen=True)
class Finding:
    """One thing that a call does. Harmless ones are kept too, for the user's rules to match."""

    rule: str
    detail: str = ""
    # The simple command, after each wrapper that led to it: ("sudo make", "make").
    commands: tuple[str, ...] = ()
    path: str | None = None
    writes: bool = False
    # The program text that it is about, where that is more than the command.
    code: str = ""
    # No sandbox holds it in: it may act through the network or the box, or was not read whole.
    escapes: bool = False
    # The other machine that a browser would use.
    host: str = ""
    # It names no file, and is only what a build or a test may leave where it runs.
    in_passing: bool = False


@dataclass(frozen=True)
class Decision:
    verdict: Verdict
    rule: str
    reason: str
    # The names of the containers that the call starts, if it runs.
    containers: tuple[str, ...] = ()
    # The real paths that are not its to use unasked.
    paths: tuple[str, ...] = ()
    # The other machine that a browser would use. An approval is then of the host, not the call.
    host: str = ""


class Unclear(Exception):
    """Raised to stop reading something that cannot be understood. The answer is then ask."""
