"""What the supervisor needs from a place where runs live."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from pdx.domain.launches import Liveness


@dataclass(frozen=True)
class Program:
    run_id: str
    name: str
    argv: Sequence[str]
    cwd: Path
    # The whole environment. A host adds only what its terminal needs.
    env: Mapping[str, str]
    max_log_bytes: int


@dataclass(frozen=True)
class Started:
    pid: int
    # The name asked for, unless another box already uses it.
    name: str


@dataclass(frozen=True)
class Sighting:
    liveness: Liveness
    pid: int | None = None
    # Negative for a signal. None if it is running, or ended with no record.
    exit_status: int | None = None


class Host(Protocol):
    def start(self, program: Program) -> Started:
        """Return once the program is running, or raise with nothing left behind."""

    def look(self, run_id: str) -> Sighting:
        """Cheap, and never blocks. A run that was never started is gone."""

    def stop(self, run_id: str, grace: float) -> bool:
        """End the run's whole process tree, politely first, and remove what hosted it.

        Safe at any stage and more than once. After it, a start that was under way cannot
        go ahead. False means that something may still be running.
        """

    def output(self, run_id: str) -> str:
        """The end of what the run last said on stderr or on its screen, as evidence."""

    def type_line(self, run_id: str, line: str) -> bool:
        """Type into the run's terminal only if that disturbs nobody. Say whether it did."""
