"""A launch is the supervisor's side of a run: its name, its process, and how that ended."""

import re
from dataclasses import dataclass
from pathlib import PurePath
from typing import Literal

from pdx.domain.records import Run, Scope
from pdx.domain.roles import Mode, Role

# Phase follows the process. A run can be terminal in the store while its process is still going.
Phase = Literal["launching", "live", "terminating", "gone"]
Liveness = Literal["alive", "gone", "unknown"]
# "starting" lasts until the harness says that its session began; a trust dialog can keep it there.
Activity = Literal["starting", "working", "idle", "waiting"]

DAEMON_SESSION = "pdx--daemon"
# The terminals that can hold a HITL run. Each is also the name of its host.
TMUX, ZELLIJ = "tmux", "zellij"
_LONGEST_PATH = 80
# After the name of its host, in the launch of a confined run.
IN_SANDBOX = "+sandbox"


@dataclass(frozen=True)
class Launch:
    run: Run
    capability: str
    # The task that was first in line when it was launched. Without hooks, it claims for itself.
    for_task_id: str | None
    phase: Phase
    # The name that people see; for a HITL run, also its session's.
    name: str
    # As its host reported it. Only the host acts on it.
    pid: int | None
    activity: Activity
    activity_since: float
    # The last sign of work: a hook event, a claim, a heartbeat.
    progress_at: float
    launched_at: float
    session_began_at: float | None
    # The task it holds or last held.
    last_task_id: str | None
    # When it last let go of a task; None while it holds one, or before its first.
    released_at: float | None
    stop_reason: str | None
    kill_attempts: int
    ended_at: float | None
    exit_status: int | None
    # The run whose conversation this one carries on.
    resumes_run_id: str | None
    # The mode that a person has asked it to move to.
    move_to: Mode | None
    # The name of the host that it was given to. None stands for the default host of its mode.
    host: str | None = None

    @property
    def in_zellij(self) -> bool:
        return (self.host or "").removesuffix(IN_SANDBOX) == ZELLIJ

    @property
    def confined(self) -> bool:
        return (self.host or "").endswith(IN_SANDBOX)

    @property
    def remote(self) -> str | None:
        """The name of its host under `[hosts]`, if it is on another machine."""
        return remote_of(self.host)

    @property
    def local_pid(self) -> int | None:
        """Here, the pid of a run on another machine is some stranger's."""
        return None if self.remote else self.pid


def remote_of(host: str | None) -> str | None:
    """A launch records such a host as KIND:NAME."""
    return (host or "").removesuffix(IN_SANDBOX).partition(":")[2] or None


# The kinds of verdict for which the provider is to blame.
REFUSALS = ("login", "limit", "outage", "model")


@dataclass(frozen=True)
class Verdict:
    """Why a harness ended or stopped answering, judged from its own events."""

    # "login" covers credit too, and "model" is one that is unknown or forbidden.
    kind: Literal["ok", "crash", "login", "limit", "outage", "model"]
    detail: str = ""
    # For a limit: when the provider says it lifts, in epoch seconds.
    resume_at: float | None = None

    @property
    def refused(self) -> bool:
        """Whether the provider is the cause, so that any task would have fared the same."""
        return self.kind in REFUSALS


def backoff(first: float, count: int, longest: float) -> float:
    """The wait after `count` setbacks in a row."""
    return min(first * 2.0 ** min(count - 1, 32), max(longest, first))


def logical_name(role: Role, scope: Scope, session_id: str, home: PurePath | str) -> str:
    name = f"pdx--{safe_name(role.name)}"
    if role.resident:
        return name
    return f"{name}__{_slug(scope, PurePath(home))}--{safe_name(session_id[:8])}"


def safe_name(name: str) -> str:
    """Only what is safe in the name of a tmux session."""
    return re.sub(r"[^A-Za-z0-9_-]+", "-", name)


def _slug(scope: Scope, home: PurePath) -> str:
    if scope.canonical_path is None:
        return scope.kind
    path = PurePath(scope.canonical_path)
    if path.is_relative_to(home):
        path = path.relative_to(home)
    # The end of a long path says the most.
    words = re.sub(r"[^A-Za-z0-9]+", "-", str(path))[-_LONGEST_PATH:].strip("-")
    return f"{scope.kind}-{words or 'home'}"
