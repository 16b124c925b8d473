"""The store as it stood at a past moment, rebuilt from events.

Temporary tables hide the real ones of the same names, so every view reads the past with the very
code that reads the present. The file itself is never written.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from pdx.domain.records import HELD, SYSTEM_RUN, TERMINAL
from pdx.domain.times import stamp
from pdx.store.graph import blockers, branches
from pdx.store.supervision import spending
from pdx.store.transaction import Tx

_ENDINGS = ("run.cleanup", "run.interrupted", "run.timed_out", "run.launch_aborted")
_TAKINGS = ("task.claimed", "task.handed_over")


class _Event(NamedTuple):
    type: str
    task_id: str | None
    run_id: str | None
    at: float
    payload: dict[str, Any]


@contextmanager
def rewound(tx: Tx, at: float) -> Iterator[Tx]:
    """Within the block, `tx`'s connection sees only the past. Bodies are left out of it."""
    tx.db.execute("SAVEPOINT past")
    try:
        _Rewind(Tx(tx.db, at, lambda: tx.rules)).run()
        yield Tx(tx.db, at, lambda: tx.rules, reader=tx.reader)
    finally:
        if tx.db.in_transaction:
            tx.db.execute("ROLLBACK TO past")
            tx.db.execute("RELEASE past")


class _Rewind:
    def __init__(self, tx: Tx) -> None:
        self.tx = tx
        # By order and not by time, since a clock can be set back.
        last = "SELECT max(seq) FROM events WHERE at <= ?"
        self.seq = int(tx.value(last, (tx.now,)) or 0)

    def run(self) -> None:
        self.tx.run(
            f"""CREATE TEMP VIEW events AS SELECT * FROM main.events
                WHERE seq <= {self.seq} OR type = 'events.pruned'"""
        )
        self._tasks_and_runs()
        self._graph()
        self._launches()
        self._evidence()
        self._stops()
        self._landing_waits()
        self._pull_requests()
        self._worktrees()
        self._spending()

    def _hide(self, table: str, where: str = "0", **replaced: str) -> None:
        """Put a copy of some rows in a table's place, with the same indexes."""
        tx = self.tx
        columns = tx.all(f"PRAGMA main.table_info({table})")
        chosen = ", ".join(f"{replaced.get(c['name'], c['name'])} AS {c['name']}" for c in columns)
        tx.run(f"CREATE TEMP TABLE {table} AS SELECT * FROM main.{table} WHERE 0")
        tx.run(
            f"INSERT INTO temp.{table} SELECT {chosen} FROM main.{table} WHERE {where} "
            "ORDER BY rowid",
            {"at": tx.now, "stamp": tx.stamp, "seq": self.seq},
        )
        key = ", ".join(c["name"] for c in sorted(columns, key=lambda c: c["pk"]) if c["pk"])
        tx.run(f"CREATE UNIQUE INDEX temp.{table}_primary ON {table} ({key})")
        indexes = "SELECT sql FROM main.sqlite_master WHERE type = 'index' AND tbl_name = ?"
        for (sql,) in tx.all(f"{indexes} AND sql IS NOT NULL", (table,)):
            tx.run(sql.replace("INDEX ", "INDEX temp.", 1))

    def _events(self, where: str, *values: Any, later: bool = False) -> list[_Event]:
        rows = self.tx.all(
            f"""SELECT type, task_id, run_id, at, payload_json FROM main.events
                WHERE seq {">" if later else "<="} {self.seq} AND ({where}) ORDER BY seq""",
            values,
        )
        return [_Event(row[0], row[1], row[2], row[3], json.loads(row[4])) for row in rows]

    def _set(self, table: str, key: str, value: Any, /, **columns: Any) -> None:
        changes = ", ".join(f"{name} = ?" for name in columns)
        self.tx.run(
            f"UPDATE temp.{table} SET {changes} WHERE {key} = ?", [*columns.values(), value]
        )

    def _changed(self, table: str) -> list[str]:
        """A row that has not been touched since is already as it was."""
        sql = f"SELECT id FROM temp.{table} WHERE updated_at >= ?"
        return [row[0] for row in self.tx.all(sql, (self.tx.stamp,))]

    def _tasks_and_runs(self) -> None:
        self._hide(
            "tasks",
            f"created_at <= :stamp AND id NOT IN ({_later('task.created', 'task_id')})",
            body="''",
            result_json="'{}'",
        )
        self._hide(
            "runs",
            f"id = '{SYSTEM_RUN}' OR created_at <= :stamp "
            f"AND id NOT IN ({_later('run.launched', 'run_id')})",
        )
        for run_id in self._changed("runs"):
            self._run(run_id)
        for task_id in self._changed("tasks"):
            self._task(task_id)
        for event in reversed(self._events("type = 'priority.changed'", later=True)):
            self._set("tasks", "id", event.task_id, priority=event.payload["previous"])
        # A held task that has not been touched since is still in the same hands.
        self.tx.run(
            """UPDATE temp.runs SET task_id = (SELECT task_id FROM main.runs r WHERE r.id = runs.id)
               WHERE id IN (SELECT r.id FROM main.runs r JOIN main.tasks t ON t.id = r.task_id
                            WHERE t.updated_at < ?)""",
            (self.tx.stamp,),
        )

    def _run(self, run_id: str) -> None:
        then: dict[str, Any] = {"status": "live", "task_id": None, "has_claimed_task": 0}
        kinds = ", ".join(f"'{kind}'" for kind in (*_ENDINGS, *_TAKINGS))
        for event in self._events(f"run_id = ? AND type IN ({kinds})", run_id):
            if event.type in _TAKINGS:
                then |= {"status": "live", "has_claimed_task": 1}
            else:
                then |= {"status": event.payload.get("status", "ended")}
                then |= {"updated_at": stamp(event.at)}
        self._set("runs", "id", run_id, **then)

    def _task(self, task_id: str) -> None:
        where = "task_id = ? AND type GLOB 'task.*'"
        history = self._events(where, task_id)
        then: dict[str, Any] = {"parked": None, "completed_at": None}
        if not history:
            # Its past was pruned. The next move still says where it started from.
            later = (each.payload for each in self._events(where, task_id, later=True))
            status = next((p["previous_status"] for p in later if "previous_status" in p), None)
            then = {"status": status, "completed_at": None} if status else {"parked": None}
        holder = None
        for event in history:
            status = event.payload.get("status", then.get("status", "queued"))
            if status != then.get("status"):
                then["completed_at"] = stamp(event.at) if status in TERMINAL else None
            then |= {"status": status, "attempts": event.payload.get("attempts", 0)}
            if event.type in ("task.parked", "task.unparked"):
                then["parked"] = event.payload["reason"]
            if event.type in _TAKINGS:
                holder = event.run_id
        self._set("tasks", "id", task_id, **then)
        if holder and then["status"] in HELD:
            self._set("runs", "id", holder, task_id=task_id)

    def _graph(self) -> None:
        tx, exists = self.tx, "IN (SELECT id FROM temp.tasks)"
        self._hide("task_supersessions", f"new_task_id {exists}")
        self._hide("task_edges", f"task_id {exists}")
        self._hide("landings", f"task_id {exists}")
        # Undo, latest first, the things that change an edge after its task was made.
        kinds = "'task.gate_added', 'task.superseded', 'edit.loosened', 'edit.moved'"
        for event in reversed(self._events(f"type IN ({kinds})", later=True)):
            if event.type == "edit.loosened":
                tx.run(
                    f"""REPLACE INTO temp.task_edges (task_id, target_task_id, kind)
                        SELECT :id, :target_task_id, :kind WHERE :id {exists}""",
                    {"id": event.task_id, **event.payload},
                )
            elif event.type in ("task.superseded", "edit.moved"):
                tx.run(
                    "UPDATE OR REPLACE temp.task_edges SET target_task_id = ? "
                    "WHERE target_task_id = ?",
                    (event.task_id, event.payload.get("new_task_id", event.payload.get("land_id"))),
                )
                if before := event.payload.get("previous_scope_id"):
                    self._set("tasks", "id", event.task_id, scope_id=before)
            else:
                tx.run(
                    """DELETE FROM temp.task_edges
                       WHERE task_id = ? AND target_task_id = ? AND kind = 'gate'""",
                    (event.task_id, event.payload["target_task_id"]),
                )
        self._hide("branch_members")
        waits = tx.all(
            """SELECT t.id, t.status, e.kind, e.target_task_id FROM temp.tasks t
               JOIN temp.task_edges e ON e.task_id = t.id
               WHERE t.status IN ('queued', 'claimed', 'running')"""
        )
        for target in {row["target_task_id"] for row in waits if row["kind"] == "gate"}:
            branches.track(tx, target)
        for event in self._events("type IN ('branch.left', 'branch.rejoined')"):
            tx.run(
                """UPDATE temp.branch_members
                   SET done = :left OR (SELECT status = 'done' FROM temp.tasks WHERE id = :id)
                   WHERE canonical_task_id = :id AND root_task_id = :root_task_id""",
                {"left": event.type == "branch.left", "id": event.task_id, **event.payload},
            )
        tx.run("UPDATE temp.tasks SET blockers = 0 WHERE blockers != 0")
        for task_id in {row["id"] for row in waits}:
            blockers.recount(tx, task_id)

    def _launches(self) -> None:
        self._hide("launches", "launched_at <= :at")
        open_then = (
            "SELECT run_id, launched_at FROM launches WHERE ended_at IS NULL OR ended_at > ?"
        )
        for run_id, since in self.tx.all(open_then, (self.tx.now,)):
            activity = "starting"
            for event in self._events("run_id = ? AND type = 'run.activity'", run_id)[-1:]:
                activity, since = event.payload["activity"], event.at
            then = {"phase": "live", "activity": activity, "activity_since": since}
            self._set("launches", "run_id", run_id, **then)

    def _evidence(self) -> None:
        def about(kind: str, field: str) -> str:
            return _later(kind, f"json_extract(payload_json, '$.{field}')")

        rejected = about("task.artifact_rejected", "artifact_id")
        self._hide(
            "artifacts",
            f"created_at <= :stamp AND id NOT IN ({about('task.artifact_added', 'artifact_id')})",
            status=f"iif(id IN ({rejected}), 'active', status)",
            body="''",
        )
        self._hide(
            "messages",
            f"""created_at <= :stamp AND id NOT IN ({about("message.sent", "message_id")})
                AND (state = 'unread' OR id IN ({about("message.read", "message_id")})
                     OR id IN ({about("message.forwarded", "message_id")})
                     OR id IN ({about("message.withdrawn", "message_id")}))""",
            state="'unread'",
            text="''",
        )
        self._hide(
            "approvals",
            "requested_at <= :at AND (decided_at IS NULL OR decided_at > :at)",
            status="'pending'",
        )

    def _stops(self) -> None:
        tx = self.tx
        self._hide("repair_alerts", "task_id IN (SELECT id FROM temp.tasks)", key="NULL")
        self._hide("pauses", "since <= :at")
        self._hide("holds")
        kinds = "'alert.raised', 'pause.began', 'pause.ended', 'budget.reached', 'budget.lifted'"
        for event in self._events(f"type IN ({kinds})"):
            told = event.payload
            if event.type == "alert.raised":
                tx.run("UPDATE temp.repair_alerts SET key = NULL WHERE key = ?", (told["key"],))
                self._set("repair_alerts", "task_id", event.task_id, key=told["key"])
            elif event.type.startswith("pause."):
                tx.run("DELETE FROM temp.pauses WHERE key = ?", (told["key"],))
                if event.type == "pause.began":
                    kept = {
                        name: told.get(name) for name in ("key", "reason", "until", "alert_key")
                    }
                    tx.insert("temp.pauses", since=event.at, failures=0, **kept)
            else:
                stop = {"setting": told["setting"], "subject": told["subject"]}
                tx.run(
                    "DELETE FROM temp.holds WHERE setting = :setting AND subject = :subject", stop
                )
                if event.type == "budget.reached":
                    tx.insert("temp.holds", spent=told.get("spent", 0), **stop)

    def _landing_waits(self) -> None:
        self._hide("landing_waits")
        for event in self._events("type GLOB 'landing_wait.*'"):
            self.tx.run("DELETE FROM temp.landing_waits WHERE key = ?", (event.payload["key"],))
            if event.type == "landing_wait.began":
                self.tx.insert("temp.landing_waits", **event.payload)

    def _pull_requests(self) -> None:
        def put(table: str, row: dict[str, Any]) -> None:
            names, marks = ", ".join(row), ", ".join("?" * len(row))
            self.tx.run(f"REPLACE INTO temp.{table} ({names}) VALUES ({marks})", [*row.values()])

        self._hide(
            "pull_requests", "opened_at <= :at AND scope_id IN (SELECT scope_id FROM landings)"
        )
        self._hide("findings")
        for event in self._events("type IN ('pull_request.changed', 'finding.changed')"):
            if event.type == "finding.changed":
                put("findings", event.payload["finding"])
            else:
                put("pull_requests", {"task_id": event.task_id, **event.payload})

    def _worktrees(self) -> None:
        self._hide("worktrees", "created_at <= :stamp")
        for event in self._events("type GLOB 'worktree.*'"):
            state = event.type.removeprefix("worktree.")
            then = {"kept_reason": event.payload.get("reason")}
            then |= {} if state == "kept" else {"state": state}
            self._set("worktrees", "scope_id", event.payload["scope_id"], **then)
        for event in self._events("type = 'worktree.planned'", later=True):
            self.tx.run(
                "DELETE FROM temp.worktrees WHERE scope_id = ?", (event.payload["scope_id"],)
            )

    def _spending(self) -> None:
        """Each event has a run's totals so far, and what is new belongs to that day."""
        self._hide("spending")
        before: dict[str | None, dict[str, Any]] = {}
        for number, event in enumerate(self._events("type = 'run.spent'")):
            earlier, before[event.run_id] = before.get(event.run_id, {}), event.payload
            added = {
                name: None if total is None else total - (earlier.get(name) or 0)
                for name, total in event.payload.items()
                if name in ("usd", "tokens")
            }
            self.tx.insert(
                "temp.spending",
                run_id=event.run_id,
                day=spending.local_day(event.at),
                model=str(number),
                role=self.tx.value("SELECT agent_kind FROM runs WHERE id = ?", (event.run_id,)),
                **dict.fromkeys(("output_tokens", "cache_read_tokens", "cache_write_tokens"), 0),
                input_tokens=added["tokens"],
                cost_usd=added["usd"],
            )


def _later(kind: str, column: str) -> str:
    """SQL for what the events of this type after the moment are about."""
    return f"SELECT coalesce({column}, '') FROM main.events WHERE seq > :seq AND type = '{kind}'"
