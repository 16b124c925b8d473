"""What the supervisor needs from a place where runs live."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from pdx.domain.launches import Launch, Liveness
from pdx.domain.records import Scope
from pdx.domain.roles import Mode
from pdx.system.paths import Paths

if TYPE_CHECKING:
    from pdx.config.load import Config
    from pdx.sandbox.confinement import Confinement


@dataclass(frozen=True)
class Program:
    run_id: str
    name: str
    argv: Sequence[str]
    cwd: Path
    # The whole environment. A host adds only what its terminal needs.
    env: Mapping[str, str]
    max_log_bytes: int
    # What `argv` and `env` refer to, by path; a Path as content is a link to it. The box has
    # written its own copies, so only a host whose runs cannot see those has to place them.
    files: Mapping[Path, str | Path] = field(default_factory=dict)
    # One of those files, to be its standard input.
    stdin: Path | None = None
    # If set, it must run in the sandbox or not at all. Only a host that `confines` is given one.
    confinement: "Confinement | None" = None


@dataclass(frozen=True)
class Started:
    # Stored and shown to people. Only the host may act on it, and one with no pids gives None.
    pid: int | None
    # The name asked for, unless another box already uses it.
    name: str


@dataclass(frozen=True)
class Sighting:
    liveness: Liveness
    pid: int | None = None
    # Negative for a signal. None if it is running, or ended with no record.
    exit_status: int | None = None


@dataclass(frozen=True)
class Whereabouts:
    """How a person can find a run by hand."""

    known_as: str
    # Shows what is left of it.
    command: str


class Host(Protocol):
    confines: bool = False
    # If `type_line` can never work: why, and what to do about it.
    cannot_type: str | None = None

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
        return False

    def whereabouts(self, launch: Launch) -> Whereabouts:
        """For the alert about a run that could not be stopped."""

    def running(self) -> Iterable[str]:
        """The runs that it may be hosting, found without the store, which may be damaged."""

    def is_helper(self, argv: Sequence[str]) -> bool:
        """Whether this child of the daemon is the host's, and must not be killed as that stops."""
        return False


@dataclass(frozen=True)
class HostKind:
    """A host's `host` module holds one, as `KIND`. The name of its package is the host's name."""

    modes: tuple[Mode, ...]
    # Called for every box that opens, so it must be cheap and reach nothing.
    make: Callable[[Paths, Mapping[str, str]], Host]
    # Whether it takes the launches of a role in a scope. The default host of a mode has None, and
    # gets those that no other takes.
    takes: "Callable[[Config, str, Scope], bool] | None" = None
