"""Scopes, runs, tasks, artifacts, Repair Alerts and events."""

from sqlalchemy import Index, String, column, text
from sqlmodel import Field, SQLModel

from pdx.domain.records import ArtifactStatus, Origin, RunStatus, TaskStatus
from pdx.domain.roles import Mode, ScopeKind


class ScopeRow(SQLModel, table=True):
    __tablename__ = "scopes"

    id: str = Field(primary_key=True)
    kind: ScopeKind = Field(sa_type=String)
    canonical_path: str | None = None
    parent_repo_path: str | None = None
    description: str | None = None
    archived_at: str | None = None
    created_at: str
    updated_at: str


class RunRow(SQLModel, table=True):
    __tablename__ = "runs"
    __table_args__ = (
        Index("runs_task", "task_id", unique=True, sqlite_where=text("task_id IS NOT NULL")),
        Index("runs_status", "status"),
        Index("runs_scope", "scope_id", "status"),
    )

    id: str = Field(primary_key=True)
    agent_kind: str
    mode: Mode = Field(sa_type=String)
    scope_id: str = Field(foreign_key="scopes.id")
    cwd: str
    session_id: str
    harness_kind: str
    session_log_path: str
    status: RunStatus = Field(sa_type=String)
    # No foreign keys to tasks, which already point at runs: the two could not be ordered.
    task_id: str | None = None
    last_task_id: str | None = None
    has_claimed_task: int = 0
    released_at: float | None = None
    progress_at: float | None = None
    created_at: str
    updated_at: str
    # None stands for its kind.
    harness: str | None = None
    is_local: int = Field(default=0, sa_column_kwargs={"server_default": "0"})


class TaskRow(SQLModel, table=True):
    __tablename__ = "tasks"
    __table_args__ = (
        Index("tasks_id", "id", unique=True),
        Index(
            "tasks_ready",
            "scope_id",
            "capability",
            column("priority").desc(),
            "seq",
            sqlite_where=text("status = 'queued' AND blockers = 0 AND parked IS NULL"),
        ),
        Index("tasks_queued", "capability", sqlite_where=text("status = 'queued'")),
        Index("tasks_status", "status"),
        Index("tasks_scope", "scope_id", "status"),
        Index("tasks_chain", "chain_id", "origin", "depth"),
        Index(
            "tasks_landed",
            "completed_at",
            sqlite_where=text("capability = 'land' AND status = 'done'"),
        ),
        Index("tasks_completed", "completed_at", sqlite_where=text("completed_at IS NOT NULL")),
        Index("tasks_key", "intake_key", unique=True, sqlite_where=text("intake_key IS NOT NULL")),
    )

    seq: int | None = Field(default=None, primary_key=True)
    id: str
    scope_id: str = Field(foreign_key="scopes.id")
    capability: str
    status: TaskStatus = Field(sa_type=String)
    fencing_token: int = 0
    attempts: int = 0
    claim_sequence: int = 0
    max_attempts: int = 3
    chain_id: str
    depth: int = 0
    origin: Origin = Field(sa_type=String)
    blockers: int = 0
    parked: str | None = None
    intake_key: str | None = None
    created_by_run_id: str = Field(foreign_key="runs.id")
    created_at: str
    updated_at: str
    completed_at: str | None = None
    title: str
    # SQLite reads a row from the left, so the large values go last.
    result_json: str = "{}"
    body: str
    # Added later. The usual 0 is kept in the row's header, so reading it passes no body.
    priority: int = Field(default=0, sa_column_kwargs={"server_default": "0"})
    own_priority: int = Field(default=0, sa_column_kwargs={"server_default": "0"})


class ArtifactRow(SQLModel, table=True):
    __tablename__ = "artifacts"
    __table_args__ = (Index("artifacts_id", "id", unique=True), Index("artifacts_task", "task_id"))

    seq: int | None = Field(default=None, primary_key=True)
    id: str
    task_id: str = Field(foreign_key="tasks.id")
    run_id: str = Field(foreign_key="runs.id")
    kind: str
    status: ArtifactStatus = Field(default="active", sa_type=String)
    created_at: str
    rejected_at: str | None = None
    rejected_by_run_id: str | None = Field(default=None, foreign_key="runs.id")
    rejection_reason: str | None = None
    title: str
    body: str


class ArtifactImageRow(SQLModel, table=True):
    __tablename__ = "artifact_images"
    __table_args__ = (Index("artifact_images_task", "task_id"),)

    artifact_id: str = Field(primary_key=True, foreign_key="artifacts.id")
    task_id: str = Field(foreign_key="tasks.id")
    media_type: str
    width: int
    height: int
    size_bytes: int
    # Last, so that SQLite reads the other columns without walking it.
    content: bytes


class RepairAlertRow(SQLModel, table=True):
    __tablename__ = "repair_alerts"
    __table_args__ = (Index("repair_alerts_key", "key", unique=True),)

    task_id: str = Field(primary_key=True, foreign_key="tasks.id")
    kind: str
    key: str | None = None
    created_at: str


class EventRow(SQLModel, table=True):
    __tablename__ = "events"
    __table_args__ = (
        Index("events_task", "task_id", sqlite_where=text("task_id IS NOT NULL")),
        Index("events_run", "run_id", sqlite_where=text("run_id IS NOT NULL")),
        Index("events_at", "at"),
        Index("events_wrote", "run_id", "type", sqlite_where=text("type = 'run.wrote'")),
        Index("events_pruned", "at", sqlite_where=text("type = 'events.pruned'")),
        Index(
            "events_heartbeats",
            "at",
            sqlite_where=text(
                "type IN ('run.heartbeat', 'task.heartbeat') "
                "AND json_extract(payload_json, '$.previous_status') IS NOT 'claimed'"
            ),
        ),
        # Readers keep their place by seq, so pruning must not let one be used again.
        {"sqlite_autoincrement": True},
    )

    seq: int | None = Field(default=None, primary_key=True)
    id: str
    type: str
    task_id: str | None = None
    run_id: str | None = None
    actor_run_id: str | None = None
    created_at: str
    at: float
    payload_json: str = "{}"
