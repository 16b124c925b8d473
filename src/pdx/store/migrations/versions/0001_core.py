"""The task graph, its runs and its events."""

from functools import partial
from typing import Any

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    _create_core()
    _create_graph()
    op.execute(
        "INSERT INTO scopes (id, kind, created_at, updated_at) "
        "VALUES ('global', 'global', datetime('now'), datetime('now'))"
    )
    op.execute(
        "INSERT INTO runs (id, agent_kind, mode, scope_id, cwd, session_id, harness_kind, "
        "session_log_path, status, has_claimed_task, created_at, updated_at) "
        "VALUES ('run_pdx_system', 'pdx', 'afk', 'global', '', 'pdx', 'system', '', 'live', 0, "
        "datetime('now'), datetime('now'))"
    )


def _create_core() -> None:
    op.create_table(
        "scopes",
        _text("id", key=True),
        _text("kind"),
        _text("canonical_path", null=True),
        _text("parent_repo_path", null=True),
        _text("description", null=True),
        _text("archived_at", null=True),
        _text("created_at"),
        _text("updated_at"),
    )
    op.create_table(
        "runs",
        _text("id", key=True),
        _text("agent_kind"),
        _text("mode"),
        _text("scope_id", "scopes.id"),
        _text("cwd"),
        _text("session_id"),
        _text("harness_kind"),
        _text("session_log_path"),
        _text("status"),
        _text("task_id", null=True),
        _text("last_task_id", null=True),
        _integer("has_claimed_task"),
        _real("released_at", null=True),
        _real("progress_at", null=True),
        _text("created_at"),
        _text("updated_at"),
    )
    _index("runs_scope", "runs", "scope_id", "status")
    _index("runs_status", "runs", "status")
    _index("runs_task", "runs", "task_id", unique=True, where="task_id IS NOT NULL")
    op.create_table(
        "tasks",
        _integer("seq", key=True),
        _text("id"),
        _text("scope_id", "scopes.id"),
        _text("capability"),
        _text("status"),
        _integer("fencing_token"),
        _integer("attempts"),
        _integer("claim_sequence"),
        _integer("max_attempts"),
        _text("chain_id"),
        _integer("depth"),
        _text("origin"),
        _integer("blockers"),
        _text("parked", null=True),
        _text("intake_key", null=True),
        _text("created_by_run_id", "runs.id"),
        _text("created_at"),
        _text("updated_at"),
        _text("completed_at", null=True),
        _text("title"),
        _text("result_json"),
        _text("body"),
    )
    _index("tasks_chain", "tasks", "chain_id", "origin", "depth")
    _index("tasks_completed", "tasks", "completed_at", where="completed_at IS NOT NULL")
    _index("tasks_id", "tasks", "id", unique=True)
    _index("tasks_key", "tasks", "intake_key", unique=True, where="intake_key IS NOT NULL")
    _index("tasks_queued", "tasks", "capability", where="status = 'queued'")
    _index(
        "tasks_ready",
        "tasks",
        "scope_id",
        "capability",
        "seq",
        where="status = 'queued' AND blockers = 0 AND parked IS NULL",
    )
    _index("tasks_scope", "tasks", "scope_id", "status")
    _index("tasks_status", "tasks", "status")
    op.create_table(
        "artifacts",
        _integer("seq", key=True),
        _text("id"),
        _text("task_id", "tasks.id"),
        _text("run_id", "runs.id"),
        _text("kind"),
        _text("status"),
        _text("created_at"),
        _text("rejected_at", null=True),
        _text("rejected_by_run_id", "runs.id", null=True),
        _text("rejection_reason", null=True),
        _text("title"),
        _text("body"),
    )
    _index("artifacts_id", "artifacts", "id", unique=True)
    _index("artifacts_task", "artifacts", "task_id")
    op.create_table(
        "repair_alerts",
        _text("task_id", "tasks.id", key=True),
        _text("kind"),
        _text("key", null=True),
        _text("created_at"),
    )
    _index("repair_alerts_key", "repair_alerts", "key", unique=True)
    op.create_table(
        "events",
        _integer("seq", key=True),
        _text("id"),
        _text("type"),
        _text("task_id", null=True),
        _text("run_id", null=True),
        _text("actor_run_id", null=True),
        _text("created_at"),
        _real("at"),
        _text("payload_json"),
        sqlite_autoincrement=True,
    )
    _index("events_at", "events", "at")
    _index("events_pruned", "events", "at", where="type = 'events.pruned'")
    _index(
        "events_heartbeats",
        "events",
        "at",
        where="type IN ('run.heartbeat', 'task.heartbeat') "
        "AND json_extract(payload_json, '$.previous_status') IS NOT 'claimed'",
    )
    _index("events_run", "events", "run_id", where="run_id IS NOT NULL")
    _index("events_task", "events", "task_id", where="task_id IS NOT NULL")


def _create_graph() -> None:
    op.create_table(
        "task_edges",
        _text("task_id", "tasks.id", key=True),
        _text("target_task_id", "tasks.id", key=True),
        _text("kind", key=True),
        _text("created_by_run_id", "runs.id"),
        _text("created_at"),
    )
    _index("task_edges_target", "task_edges", "target_task_id", "kind", "task_id")
    op.create_table(
        "task_supersessions",
        _text("old_task_id", "tasks.id", key=True),
        _text("new_task_id", "tasks.id"),
        _text("created_by_run_id", "runs.id", null=True),
        _text("reason"),
        _text("created_at"),
    )
    _index("task_supersessions_new", "task_supersessions", "new_task_id", unique=True)
    op.create_table(
        "branch_members",
        _text("root_task_id", "tasks.id", key=True),
        _text("canonical_task_id", "tasks.id", key=True),
        _text("task_id", "tasks.id"),
        _integer("done"),
    )
    _index("branch_members_task", "branch_members", "canonical_task_id")
    _index("branch_members_unfinished", "branch_members", "root_task_id", where="done = 0")
    op.create_table(
        "task_gate_releases",
        _text("task_id", "tasks.id", key=True),
        _text("target_task_id", "tasks.id", key=True),
        _integer("claim_sequence", key=True),
        _integer("attempt"),
        _integer("fencing_token"),
        _text("released_by_run_id", "runs.id"),
        _text("released_at"),
    )
    _index("task_gate_releases_target", "task_gate_releases", "target_task_id")
    op.create_table(
        "task_gate_release_members",
        _text("task_id", "tasks.id", key=True),
        _text("target_task_id", "tasks.id", key=True),
        _integer("claim_sequence", key=True),
        _text("member_task_id", "tasks.id", key=True),
        _text("canonical_task_id", "tasks.id"),
        _text("status_at_release"),
    )
    op.create_table(
        "task_gate_late_growth_markers",
        _text("id", key=True),
        _text("gate_task_id", "tasks.id"),
        _text("gate_target_task_id", "tasks.id"),
        _integer("gate_claim_sequence"),
        _integer("gate_attempt"),
        _text("mutation_kind"),
        _text("edge_task_id", null=True),
        _text("edge_target_task_id", null=True),
        _text("edge_kind", null=True),
        _text("superseded_task_id", null=True),
        _text("replacement_task_id", null=True),
        _text("created_by_run_id", "runs.id"),
        _text("created_at"),
    )
    _index("late_growth_gate", "task_gate_late_growth_markers", "gate_task_id")


def _column(kind: Any, name: str, *parents: str, key: bool = False, null: bool = False) -> Any:
    return sa.Column(name, kind, *map(sa.ForeignKey, parents), primary_key=key, nullable=null)


_text = partial(_column, sa.String)
_integer = partial(_column, sa.Integer)
_real = partial(_column, sa.Float)


def _index(name: str, table: str, *columns: str, unique: bool = False, where: str = "") -> None:
    op.create_index(
        name, table, list(columns), unique=unique, sqlite_where=sa.text(where) if where else None
    )
