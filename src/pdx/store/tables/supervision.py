"""Launches, the inbox and pauses."""

from sqlalchemy import Index
from sqlalchemy import text as sql
from sqlmodel import Field, SQLModel


class LaunchRow(SQLModel, table=True):
    __tablename__ = "launches"
    __table_args__ = (
        Index("launches_current", "launched_at", sqlite_where=sql("phase != 'gone'")),
        Index(
            "launches_resuming", "resumes_run_id", sqlite_where=sql("resumes_run_id IS NOT NULL")
        ),
    )

    run_id: str = Field(primary_key=True, foreign_key="runs.id")
    capability: str
    for_task_id: str | None
    phase: str
    name: str
    pid: int | None
    activity: str
    activity_since: float
    reported_at: float
    launched_at: float
    session_began_at: float | None
    stop_reason: str | None
    kill_attempts: int
    ended_at: float | None
    exit_status: int | None
    resumes_run_id: str | None
    move_to: str | None
    host: str | None = None
    model: str | None = None


class MessageRow(SQLModel, table=True):
    __tablename__ = "messages"
    __table_args__ = (
        Index("messages_id", "id", unique=True),
        Index("messages_key", "key", unique=True),
        Index("messages_reader", "read_by_run_id"),
        Index("messages_unread", "role", "seq", sqlite_where=sql("state = 'unread'")),
    )

    seq: int = Field(primary_key=True)
    id: str
    role: str
    run_id: str | None
    task_id: str | None
    sender: str
    key: str | None
    # unread, read, or forwarded to Pandora because its run ended first.
    state: str
    created_at: str
    read_at: str | None
    read_by_run_id: str | None
    text: str
    # Whether it repeats text that a cloud model may not read. None if the box was not told.
    is_withheld: bool | None = None


class PauseRow(SQLModel, table=True):
    __tablename__ = "pauses"

    key: str = Field(primary_key=True)
    reason: str
    since: float
    until: float | None
    failures: int
    alert_key: str | None


class HoldupRow(SQLModel, table=True):
    __tablename__ = "holdups"

    task_id: str = Field(primary_key=True, foreign_key="tasks.id")
    # That of the holdup's pause, and of its alert.
    key: str
    # What the task is parked with.
    title: str
    # A directory at which the condition shows, if there is one.
    place: str | None
    # The task met it after its claim, so another claim does not show that it has passed.
    at_work: bool


class LinkCallRow(SQLModel, table=True):
    """Kept until the run is gone."""

    __tablename__ = "link_calls"

    run_id: str = Field(primary_key=True, foreign_key="runs.id")
    id: str = Field(primary_key=True)
    # Empty for the call's answer. Any other is a step on the way, with its result as `stdout`.
    step: str = Field(primary_key=True)
    code: int
    stdout: bytes
    stderr: bytes
