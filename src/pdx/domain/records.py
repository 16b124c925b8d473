"""Scopes, tasks, runs and what hangs on them, as the store returns them."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, TypedDict

from pdx.domain.roles import Mode, ScopeKind

GLOBAL = "global"
SYSTEM_RUN = "run_pdx_system"

TaskStatus = Literal["queued", "claimed", "running", "done", "failed", "dead_letter", "cancelled"]
RunStatus = Literal["live", "ended", "failed", "cancelled", "timed_out"]
EdgeKind = Literal["after", "gate", "about", "repair"]
ArtifactStatus = Literal["active", "rejected"]
GateEdgeState = Literal["clear", "open", "broken"]
Origin = Literal["person", "agent", "system", "intake", "schedule"]

HELD: tuple[TaskStatus, ...] = ("claimed", "running")
BROKEN: tuple[TaskStatus, ...] = ("failed", "dead_letter", "cancelled")
TERMINAL: tuple[TaskStatus, ...] = ("done", *BROKEN)


@dataclass(frozen=True)
class Scope:
    id: str
    kind: ScopeKind
    canonical_path: str | None = None
    parent_repo_path: str | None = None
    archived_at: str | None = None
    description: str | None = None

    @property
    def repo_path(self) -> str:
        """The repo's own directory, for a worktree too. Empty for the global scope."""
        return self.parent_repo_path or self.canonical_path or ""


@dataclass(frozen=True)
class Task:
    """A task without its body, which can be large; `store.tasks.body` reads that."""

    id: str
    seq: int
    scope_id: str
    capability: str
    title: str
    status: TaskStatus
    fencing_token: int
    attempts: int
    claim_sequence: int
    max_attempts: int
    chain_id: str
    # Levels of agents queueing for agents. Work from outside is 0.
    depth: int
    origin: Origin
    # Unfinished `after` targets plus gate edges that are not clear.
    blockers: int
    created_by_run_id: str
    created_at: str
    updated_at: str
    completed_at: str | None
    # Why it cannot be claimed, if it is parked.
    parked: str | None = None
    # Higher is claimed first. It is above its own while something more urgent waits for it.
    priority: int = 0
    own_priority: int = 0

    @property
    def claimable(self) -> bool:
        return self.status == "queued" and self.blockers == 0 and self.parked is None


@dataclass(frozen=True)
class Run:
    id: str
    agent: str
    mode: Mode
    scope_id: str
    cwd: str
    status: RunStatus
    task_id: str | None
    has_claimed_task: bool
    session_id: str
    harness_kind: str
    session_log_path: str
    created_at: str
    updated_at: str
    # The task it holds or last held.
    last_task_id: str | None = None
    # The name that config gives its harness. Without one, that is its kind.
    harness: str = ""
    # Its harness was marked local when it started.
    is_local: bool = False

    def __post_init__(self) -> None:
        if not self.harness:
            object.__setattr__(self, "harness", self.harness_kind)


@dataclass(frozen=True)
class Edge:
    """Points from a task to an earlier one."""

    kind: EdgeKind
    target_task_id: str


@dataclass(frozen=True)
class Member:
    """A task in a branch. The status is that of its latest replacement, the canonical task."""

    task_id: str
    canonical_task_id: str
    status: TaskStatus


@dataclass(frozen=True)
class GateEdge:
    target_task_id: str
    state: GateEdgeState
    members: list[Member]


class Image(NamedTuple):
    """What was found in an artifact's image, when it was checked."""

    media_type: str
    width: int
    height: int
    size_bytes: int

    @property
    def suffix(self) -> str:
        return self.media_type.replace("image/", ".")


@dataclass(frozen=True)
class Artifact:
    """An artifact without its body; `store.artifacts.body` reads that."""

    id: str
    task_id: str
    run_id: str
    kind: str
    title: str
    status: ArtifactStatus
    created_at: str
    rejected_at: str | None
    rejected_by_run_id: str | None
    rejection_reason: str | None


class Suggestion(TypedDict):
    """Its words, role, run and task are those of the first run to suggest it."""

    id: str
    status: Literal["open", "accepted", "dismissed"]
    title: str
    body: str
    repo: str | None
    role: str
    run_id: str
    task_id: str | None
    # How many runs suggested it while it was open.
    seen: int
    created_at: str
    decided_at: str | None
    accepted_task_id: str | None
    # Why the person dismissed it, if they said.
    reason: str | None


class EvidenceShape(TypedDict):
    task_id: str
    title: str
    troubles: list[str]


class ProposalShape(TypedDict):
    id: str
    kind: Literal["skill", "memory"]
    skill: str | None
    repo: str
    # It changes a skill that runs outside that repo get too.
    is_shared: bool
    why: str
    # An outdated one is open, but its skill has changed since, so it cannot be approved.
    status: Literal["open", "outdated", "approved", "rejected"]
    diff: str
    evidence: list[EvidenceShape]
    # The reading that it came of.
    task_id: str
    created_at: str
    decided_at: str | None
    # In the history of the user dir.
    commit: str | None
    answer: str | None


class FruitlessShape(TypedDict):
    """A reading that came to nothing."""

    task_id: str
    repo: str
    reason: str
