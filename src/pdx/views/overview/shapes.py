"""The JSON of the overview and of a chain, which the terminal and the pages render too."""

from typing import Literal, NotRequired, TypedDict

from pdx.domain.launches import Activity
from pdx.domain.records import RunStatus, TaskStatus
from pdx.domain.roles import Mode
from pdx.store.landing.verifications import VerificationShape
from pdx.store.reports.connections import Link
from pdx.store.supervision.spending import SpentShape
from pdx.views.daemon_health import Trouble
from pdx.views.pull_requests import PullRequestShape

AgentState = Activity | Literal["ended", "unobserved"]
LampState = Literal["lit", "dark", "unobserved"]
WaitKind = Literal[
    "approval",
    "dialog",
    "input",
    "pause",
    "budget",
    "landing",
    "alert",
    "escalation",
    "review",
    "held",
    "proposed",
]

# What a button may do about a Repair Alert.
Action = Literal["replay", "land", "dismiss"]


class FileNode(TypedDict):
    name: str
    children: list["FileNode"]
    also_written_by: list[str]


class Agent(TypedDict):
    id: str
    agent: str
    mode: Mode
    status: RunStatus
    state: AgentState
    since: str
    harness_kind: str
    # Its name under [harnesses], or else its kind.
    harness: str
    # Only while it is live: the harness that it would have had, but for a pause.
    in_place_of: NotRequired[str]
    hooks: bool
    reported: bool
    duration_seconds: int
    usd: float | None
    tokens: int | None
    files_written: int
    clashes: list[str]
    confined: NotRequired[bool]
    # Only on another machine.
    host: NotRequired[str]
    # Its host does not answer, so `state` is only the last that was heard.
    out_of_reach: NotRequired[bool]
    # Only in a chain.
    files: NotRequired[list[FileNode]]


class Row(TypedDict):
    id: str
    seq: int
    title: str
    status: TaskStatus
    capability: str
    scope_id: str
    chain_id: str
    attempts: int
    max_attempts: int
    created_at: str
    completed_at: str | None
    why: str | None
    blocked: bool
    run: Agent | None
    lamps: dict[str, LampState]
    evidence: dict[str, str]
    alert_kind: str | None
    repo: str | None
    # The sum of all its runs.
    cost: SpentShape
    # What the lamps say, in words.
    progress: str
    # Its work landed, or was proposed, without the check passing on exactly that.
    unchecked: NotRequired[bool]
    # Doubt's verdict, on her own task and on the land task.
    verification: NotRequired[VerificationShape]
    # Of unfinished work, unless it is 0.
    priority: NotRequired[int]


class Wait(TypedDict):
    key: str
    kind: WaitKind
    id: str
    title: str
    detail: str
    cause: str
    command: str
    since: str
    age_seconds: int
    run_id: str | None
    task_id: str | None
    task_title: str | None
    chain_id: str | None
    status: TaskStatus | None
    capability: str | None
    scope_id: str | None
    attempts: int | None
    alert_kind: str | None
    # The broken task that a Repair Alert is about.
    target_task_id: str | None
    actions: list[Action]
    # The other approvals or alerts that have the same cause.
    also: list[str]
    also_titles: list[str]


class Counts(TypedDict):
    waiting: int
    moving: int
    planned: int
    finished: int


class Clash(TypedDict):
    path: str
    run_ids: list[str]


class PauseShape(TypedDict):
    key: str
    reason: str
    until: str | None


class KeptWorktree(TypedDict):
    path: str
    branch: str
    reason: str | None


class TrunkBehind(TypedDict):
    """The person's trunk, where it cannot follow the remote's."""

    scope_id: str
    title: str
    detail: str
    command: str


class Scheduled(TypedDict):
    name: str
    next_at: str


class Dated(TypedDict):
    """Which moment a view is of, and how far back its events go."""

    at: str
    pruned_before: str | None


class Moment(Dated):
    # Whether it is a rewind.
    replay: bool


class Projection(TypedDict):
    waiting: list[Wait]
    moving: list[Row]
    planned: list[Row]
    finished: list[Row]
    counts: Counts
    residents: list[Agent]
    clashes: list[Clash]
    pauses: list[PauseShape]
    unread_messages: dict[str, int]
    pull_requests: list[PullRequestShape]
    kept_worktrees: list[KeptWorktree]
    trunks_behind: list[TrunkBehind]
    today: SpentShape
    last_24h: SpentShape


class DatedProjection(Projection, Dated):
    pass


class Overview(Projection, Moment):
    # None in a rewind.
    open: bool | None
    daemon_pid: int | None
    daemon_trouble: Trouble | None
    scheduled: list[Scheduled]


class Chain(TypedDict):
    chain_id: str
    title: str
    tasks: list[Row]
    tasks_omitted: int
    edges: list[Link]


class DatedChain(Chain, Moment):
    pass
