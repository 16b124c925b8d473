"""Which scopes, runs, tasks and other things are withheld.

Each answer takes a few lookups by key, so its cost does not grow with history. They read `main`,
past any screen or rewind.
"""

import json
import re
import sqlite3
from functools import cache, partial
from typing import Any

from pdx.domain.records import GLOBAL
from pdx.store.withholding.places import Places, keeps, named_by, traced

# The box words these itself, and they quote no task, file or output.
_ALERTS_OF_THE_BOX = (
    *("budget", "chain_limit", "config_error", "host_lost", "kill_failure", "outreach_error"),
    *("run_stalled", "upgrade_failure"),
)
# The cause of a holdup whose tasks wait for a local harness, or for the person's word.
HOLDUP_CAUSE = "local-only"


class Subjects:
    def __init__(self, db: sqlite3.Connection, places: Places) -> None:
        self._db, self._places = db, places
        self._keeps = cache(partial(keeps, places))

    def scope(self, scope_id: str) -> bool:
        """The id of a directory that is no scope goes by its path."""
        sql = "SELECT coalesce(parent_repo_path, canonical_path) FROM main.scopes WHERE id = ?"
        if directory := self._value(sql, scope_id):
            return self._keeps(directory)
        return bool(traced(self._places, scope_id.partition(":")[2]))

    def run(self, run_id: str) -> bool:
        """A local run may have read anything."""
        row = self._row("SELECT is_local, scope_id FROM main.runs WHERE id = ?", run_id)
        return bool(row and (row["is_local"] or self.scope(row["scope_id"])))

    def task(self, task_id: str) -> bool:
        return self.work(task_id) or self._alert(task_id)

    def work(self, task_id: str) -> bool:
        """A task of a local-only repo, or one that a local run has had."""
        marked = "SELECT 1 FROM main.local_work WHERE task_id = ? AND NOT is_allowed"
        return bool(self._value(marked, task_id) or self.source(task_id))

    def source(self, task_id: str) -> str | None:
        """The local-only scope that a task is in, or that a global task came of."""
        task = self._row("SELECT scope_id, created_by_run_id FROM main.tasks WHERE id = ?", task_id)
        scope_ids = [task["scope_id"]] if task else []
        if task and scope_ids == [GLOBAL]:
            scope_ids = self._values(
                """SELECT scope_id FROM main.task_sources WHERE task_id = :task
                   UNION SELECT scope_id FROM main.runs WHERE id = :author
                   UNION SELECT t.scope_id FROM main.task_causes c
                         JOIN main.tasks t ON t.id = c.cause_task_id WHERE c.task_id = :task""",
                {"task": task_id, "author": task["created_by_run_id"]},
            )
        return next(filter(self.scope, scope_ids), None)

    def chain(self, chain_id: str) -> bool:
        sql = "SELECT id FROM main.tasks WHERE chain_id = ?"
        return any(map(self.task, self._values(sql, (chain_id,))))

    def description(self, scope_id: str) -> bool:
        """A worktree is described by the title of its task."""
        sql = "SELECT id FROM main.tasks JOIN main.worktrees USING (scope_id) WHERE scope_id = ?"
        return self.scope(scope_id) or any(map(self.work, self._values(sql, (scope_id,))))

    def pull_request(self, pull_id: str) -> bool:
        task_id = self._value("SELECT task_id FROM main.pull_requests WHERE id = ?", pull_id)
        return task_id is None or self.task(task_id)

    def message(self, message_id: str) -> bool:
        row = self._row(
            """SELECT is_withheld, sender, key, task_id, run_id, read_by_run_id
               FROM main.messages WHERE id = ?""",
            message_id,
        )
        if row is None or row["is_withheld"]:
            return True
        kind, _, rest = (row["key"] or "").partition(":")
        if kind == "ready":
            return self.task(rest.partition(":")[0])
        if any(map(self.run, re.findall(r"\((\S+)\)$", row["sender"]))):
            return True
        # The person may have let the task go to the cloud, with what its runs were told.
        if row["task_id"]:
            return self.task(row["task_id"])
        # What the box says to a role may quote anything, unless the box has said that it does not.
        is_unknown = row["sender"] == "pdx" and row["is_withheld"] is None and kind != "welcome"
        if is_unknown and not row["run_id"]:
            return True
        return self.run(row["run_id"] or row["read_by_run_id"] or "")

    def pause(self, key: str) -> bool:
        """Its reason may quote a run's last words."""
        kind, _, rest = key.partition(":")
        local_runs = "SELECT 1 FROM main.runs WHERE is_local"
        match kind:
            case "box" | "drain" | "budget":
                return False
            case "harness":
                return bool(self._value(f"{local_runs} AND harness = ?", rest))
            case "launch":
                place = rest.partition(":")[2]
                had_local = self._value(f"{local_runs} AND scope_id = ?", place)
                return bool(had_local or self.scope(place))
            case "holdup":
                waiting = self._values("SELECT task_id FROM main.holdups WHERE key = ?", (key,))
                return not rest.startswith(f"{HOLDUP_CAUSE}:") and any(map(self.work, waiting))
        return True

    def timed(self, what: str, sleeper: str | None) -> bool:
        """A schedule or a monitor, from the JSON of what it does and of whom it wakes."""
        fields = json.loads(what) | json.loads(sleeper or "{}")
        directory = fields.get("directory") or fields.get("cwd") or ""
        known = self._value("SELECT id FROM main.scopes WHERE canonical_path = ?", directory)
        return (
            self.scope(known or f"repo:{directory}")
            or bool(named_by(self._places, fields.get("argv", ()), directory))
            or self.run(fields.get("run_id") or "")
            or self.task(fields.get("task_id") or "")
        )

    def _alert(self, task_id: str) -> bool:
        """One is withheld unless it is known to be about something that is not."""
        alert = self._row("SELECT kind, key FROM main.repair_alerts WHERE task_id = ?", task_id)
        if alert is None or alert["kind"] in _ALERTS_OF_THE_BOX:
            return False
        known = {"id": task_id, "key": alert["key"]}
        edges = "SELECT target_task_id FROM main.task_edges WHERE task_id = :id"
        for sql, is_withheld in (
            (f"{edges} AND kind = 'repair'", self.task),
            ("SELECT key FROM main.pauses WHERE alert_key = :key", self.pause),
            ("SELECT scope_id FROM main.landing_waits WHERE key = :key", self.scope),
            ("SELECT scope_id FROM main.task_sources WHERE task_id = :id", self.scope),
        ):
            if about := self._values(sql, known):
                return any(map(is_withheld, about))
        return True

    def _row(self, sql: str, value: str) -> sqlite3.Row | None:
        # A path may hold bytes that are not text, and no id does.
        text = value.encode(errors="replace").decode()
        return next(iter(self._db.execute(f"{sql} LIMIT 1", (text,)).fetchall()), None)

    def _value(self, sql: str, value: str) -> Any:
        return row[0] if (row := self._row(sql, value)) else None

    def _values(self, sql: str, params: tuple[str] | dict[str, Any]) -> list[Any]:
        return [row[0] for row in self._db.execute(sql, params).fetchall()]
