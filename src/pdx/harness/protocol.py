"""What the supervisor and the views need from a harness."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol

from pdx.config.agent import Agent
from pdx.domain.launches import Verdict
from pdx.domain.records import Run, Scope
from pdx.domain.roles import Mode
from pdx.system.paths import Paths, RunFiles


@dataclass(frozen=True)
class Assignment:
    """Who is launched, where, and for what."""

    paths: Paths
    agent: Agent
    mode: Mode
    scope: Scope
    cwd: Path
    capability: str
    run_id: str
    session_id: str
    # The run whose conversation this one carries on; `session_id` is then that run's.
    resumes: Run | None = None

    @property
    def files(self) -> RunFiles:
        return self.paths.run_files(self.run_id)


@dataclass(frozen=True)
class Invocation:
    argv: list[str]
    # On top of the variables that every agent gets.
    env: Mapping[str, str]
    # To be written before it starts, besides the prompt.
    files: Mapping[Path, str]
    session_log_path: str
    # What config asked for and this harness cannot do; preview shows these.
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Entry:
    """One step of a transcript, in the same shape for every harness."""

    time: str
    kind: Literal["user", "assistant", "tool_call", "tool_result", "system"]
    text: str
    tool: str | None = None
    tool_input: Mapping[str, Any] = field(default_factory=dict)
    is_error: bool = False


class Harness(Protocol):
    # With hooks it reports its own session and activity, and is woken without keystrokes.
    has_hooks: bool

    def invocation(self, assignment: Assignment, env: Mapping[str, str]) -> Invocation:
        """Work out the launch, given the inherited environment. Changes nothing."""

    def wake(self, files: RunFiles) -> bool:
        """Ask an interactive session to run `pithos inbox`. Says only whether it was asked."""

    def verdict(self, run: Run, files: RunFiles, exit_status: int | None, now: float) -> Verdict:
        """Judge a run whose process has ended."""

    def transcript(self, run: Run, files: RunFiles) -> Iterator[Entry]:
        """Oldest first. A line that cannot be parsed costs that line only."""
