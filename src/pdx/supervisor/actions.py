"""What a pass can decide to do. Two actions with the same key never run at once."""

from dataclasses import dataclass
from typing import Literal

from pdx.domain.errors import ProcessError
from pdx.domain.launches import Launch
from pdx.domain.roles import Role

# "exited" is a process that ended by itself. The rest are the supervisor's reasons to end one.
EndReason = Literal[
    "exited",
    "killed",
    "finished",
    "no_claim",
    "moved",
    "budget",
    "pdx_close",
    "upgrade",
    "fallback",
]


class Unconfirmed(ProcessError):
    """Part of a run may still be going."""


@dataclass(frozen=True)
class Start:
    role: Role
    scope_id: str
    capability: str
    for_task_id: str | None
    # Tells apart the runs of a role that may have several in one scope.
    slot: int = 0
    # Its name under `[hosts]`, if the run is to be on another machine.
    host: str | None = None

    @property
    def key(self) -> str:
        return f"start:{self.role.name}:{self.scope_id}:{self.slot}"


@dataclass(frozen=True)
class _OnRun:
    launch: Launch

    @property
    def key(self) -> str:
        return self.launch.run.id


@dataclass(frozen=True)
class Adopt(_OnRun):
    """The last supervisor spawned it, and died before writing that down."""

    # Carried from the host to the store, unread.
    pid: int | None


@dataclass(frozen=True)
class End(_OnRun):
    reason: EndReason


@dataclass(frozen=True)
class Wake(_OnRun):
    newest_unread: int


@dataclass(frozen=True)
class ReportStall(_OnRun):
    quiet_for: float


@dataclass(frozen=True)
class ReportUnknown(_OnRun):
    unknown_for: float


@dataclass(frozen=True)
class StopOverrun(_OnRun):
    ran_for: float


@dataclass(frozen=True)
class LiftBudgetStops:
    """A budget has been raised, or its day is over."""

    key: str = "lift budget stops"


@dataclass(frozen=True)
class ReviewHoldups:
    """It is time to see whether a passing condition has passed."""

    key: str = "review holdups"


@dataclass(frozen=True)
class Announce:
    """Tell the resident roles of work that only they can claim, and of stranded messages."""

    key: str = "announce"


Action = (
    Start
    | Adopt
    | End
    | Wake
    | ReportStall
    | ReportUnknown
    | StopOverrun
    | LiftBudgetStops
    | ReviewHoldups
    | Announce
)
