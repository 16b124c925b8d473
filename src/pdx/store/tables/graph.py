"""Edges, supersessions, and what gate edges wait for and saw."""

from sqlalchemy import Index, String, text
from sqlmodel import Field, SQLModel

from pdx.domain.records import EdgeKind, TaskStatus


class EdgeRow(SQLModel, table=True):
    __tablename__ = "task_edges"
    __table_args__ = (Index("task_edges_target", "target_task_id", "kind", "task_id"),)

    task_id: str = Field(primary_key=True, foreign_key="tasks.id")
    target_task_id: str = Field(primary_key=True, foreign_key="tasks.id")
    kind: EdgeKind = Field(primary_key=True, sa_type=String)
    created_by_run_id: str = Field(foreign_key="runs.id")
    created_at: str


class SupersessionRow(SQLModel, table=True):
    __tablename__ = "task_supersessions"
    __table_args__ = (Index("task_supersessions_new", "new_task_id", unique=True),)

    old_task_id: str = Field(primary_key=True, foreign_key="tasks.id")
    new_task_id: str = Field(foreign_key="tasks.id")
    created_by_run_id: str | None = Field(default=None, foreign_key="runs.id")
    reason: str
    created_at: str


class CauseRow(SQLModel, table=True):
    """The task that another was queued for. A recipe's step has each step that it follows."""

    __tablename__ = "task_causes"
    __table_args__ = (Index("task_causes_cause", "cause_task_id"),)

    task_id: str = Field(primary_key=True, foreign_key="tasks.id")
    cause_task_id: str = Field(primary_key=True, foreign_key="tasks.id")


class BranchMemberRow(SQLModel, table=True):
    """The branch of each task that a gate edge targets. Derived from edges and supersessions."""

    __tablename__ = "branch_members"
    __table_args__ = (
        Index("branch_members_task", "canonical_task_id"),
        Index("branch_members_unfinished", "root_task_id", sqlite_where=text("done = 0")),
    )

    root_task_id: str = Field(primary_key=True, foreign_key="tasks.id")
    canonical_task_id: str = Field(primary_key=True, foreign_key="tasks.id")
    # The task that joined the branch; the canonical one is its latest replacement.
    task_id: str = Field(foreign_key="tasks.id")
    done: int


class GateReleaseRow(SQLModel, table=True):
    __tablename__ = "task_gate_releases"
    __table_args__ = (Index("task_gate_releases_target", "target_task_id"),)

    task_id: str = Field(primary_key=True, foreign_key="tasks.id")
    target_task_id: str = Field(primary_key=True, foreign_key="tasks.id")
    claim_sequence: int = Field(primary_key=True)
    attempt: int
    fencing_token: int
    released_by_run_id: str = Field(foreign_key="runs.id")
    released_at: str


class GateReleaseMemberRow(SQLModel, table=True):
    __tablename__ = "task_gate_release_members"

    task_id: str = Field(primary_key=True, foreign_key="tasks.id")
    target_task_id: str = Field(primary_key=True, foreign_key="tasks.id")
    claim_sequence: int = Field(primary_key=True)
    member_task_id: str = Field(primary_key=True, foreign_key="tasks.id")
    canonical_task_id: str = Field(foreign_key="tasks.id")
    status_at_release: TaskStatus = Field(sa_type=String)


class LateGrowthRow(SQLModel, table=True):
    __tablename__ = "task_gate_late_growth_markers"
    __table_args__ = (Index("late_growth_gate", "gate_task_id"),)

    id: str = Field(primary_key=True)
    gate_task_id: str = Field(foreign_key="tasks.id")
    gate_target_task_id: str = Field(foreign_key="tasks.id")
    gate_claim_sequence: int
    gate_attempt: int
    mutation_kind: str
    edge_task_id: str | None = None
    edge_target_task_id: str | None = None
    edge_kind: str | None = None
    superseded_task_id: str | None = None
    replacement_task_id: str | None = None
    created_by_run_id: str = Field(foreign_key="runs.id")
    created_at: str
