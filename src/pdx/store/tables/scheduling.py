"""Schedules, monitors, and how far each watcher has read."""

from sqlalchemy import Index
from sqlmodel import Field, SQLModel


class ScheduleRow(SQLModel, table=True):
    __tablename__ = "schedules"
    __table_args__ = (Index("schedules_next", "next_at"),)

    name: str = Field(primary_key=True)
    # These four are JSON.
    timing: str
    job: str
    chains: str
    sleeper: str | None = None
    last_task_id: str | None = None
    problem: str | None = None
    next_at: float | None = None
    fired_at: float | None = None
    skipped: int


class MonitorRow(SQLModel, table=True):
    __tablename__ = "monitors"
    __table_args__ = (Index("monitors_next", "next_at"),)

    name: str = Field(primary_key=True)
    title: str
    # These two are JSON.
    watch: str
    sleeper: str | None = None
    output: str | None = None
    problem: str | None = None
    next_at: float
    expires_at: float | None = None
    changed_at: float | None = None
    failures: int


class WatcherCursorRow(SQLModel, table=True):
    __tablename__ = "hook_cursors"

    key: str = Field(primary_key=True)
    seq: int
