"""Adds all of an original database to a store, inside the caller's transaction."""

import sqlite3
from collections import Counter
from dataclasses import dataclass

from sqlmodel import SQLModel

from pdx.domain.errors import Invalid
from pdx.domain.moves import RECLAIM
from pdx.domain.records import GLOBAL, HELD, SYSTEM_RUN
from pdx.domain.times import epoch
from pdx.store.graph import blockers, branches, edges, moves
from pdx.store.maintenance.original import derive
from pdx.store.maintenance.original.source import Row, Source
from pdx.store.records import events, runs, scopes, tasks
from pdx.store.searching import chain_summaries, search_index
from pdx.store.supervision import endings
from pdx.store.tables import core, graph
from pdx.store.transaction import Tx

_AS_THEY_ARE = (
    graph.EdgeRow,
    graph.SupersessionRow,
    graph.GateReleaseRow,
    graph.GateReleaseMemberRow,
    graph.LateGrowthRow,
    core.ArtifactRow,
)
_REWORKED = {"scopes", "runs", "tasks", "repair_alerts", "events"}
# Roles and capabilities are config here.
_BUILT_IN = {"agent_kinds", "capabilities", "agent_claims", "agent_enqueues"}
_RETIRED_ALERTS = ("input_hook_stuck", "hook_config_error")
_WHY_ENDED = "It was live in the original's database, which was imported."


@dataclass(frozen=True)
class Imported:
    # Rows added, by table.
    counts: dict[str, int]
    merged_scopes: int
    requeued_task_ids: list[str]
    unknown_tables: list[str]


def add(tx: Tx, source: Source) -> Imported:
    return _Import(tx, source).run()


class _Import:
    def __init__(self, tx: Tx, source: Source) -> None:
        self.tx = tx
        self.source = source
        self.counts = Counter(dict.fromkeys(("scopes", "tasks", "runs", "artifacts", "events"), 0))
        self.scope_ids = {GLOBAL: GLOBAL}
        self.run_ids: list[str] = []
        # Each task's status and attempts, oldest task first.
        self.states: dict[str, tuple[str, int]] = {}

    def run(self) -> Imported:
        self._refuse_a_repeat()
        self._scopes()
        self._runs()
        self._tasks()
        for model in _AS_THEY_ARE:
            for row in self.source.rows(str(model.__tablename__)):
                self._insert(model, row)
        for row in self.source.rows("repair_alerts"):
            if row.get("kind") not in _RETIRED_ALERTS:
                self._insert(core.RepairAlertRow, row)
        self._events()
        self._count_blockers()
        search_index.add_missing(self.tx)
        chain_summaries.add_missing(self.tx)
        known = {str(model.__tablename__) for model in _AS_THEY_ARE} | _REWORKED | _BUILT_IN
        return Imported(
            counts=dict(self.counts),
            merged_scopes=len(self.scope_ids) - len(set(self.scope_ids.values())),
            requeued_task_ids=self._end_live_runs(),
            unknown_tables=sorted(self.source.tables - known),
        )

    def _insert(self, model: type[SQLModel], row: Row) -> Row:
        table = str(model.__tablename__)
        valid = self.source.validated(model, row)
        try:
            self.tx.insert(table, **valid)
        except sqlite3.IntegrityError as error:
            raise self.source.refusal(table, row, error) from None
        self.counts[table] += 1
        return valid

    def _refuse_a_repeat(self) -> None:
        for table in ("tasks", "runs"):
            for row in self.source.rows(table):
                sql = f"SELECT 1 FROM {table} WHERE id = ? AND id != ?"
                if self.tx.one(sql, (row.get("id"), SYSTEM_RUN)):
                    raise Invalid(
                        f"This box already has {row['id']}, so {self.source.path} was imported "
                        "before. Nothing was changed. To replace the box's database with it, "
                        "use `pdx restore FILE`."
                    )

    def _scopes(self) -> None:
        for found in self.source.rows("scopes"):
            row = self.source.validated(core.ScopeRow, found)
            old_id = row["id"]
            if row["kind"] != GLOBAL:
                path = scopes.real_path(row["canonical_path"] or old_id.partition(":")[2])
                row |= {"id": scopes.id_of(row["kind"], path), "canonical_path": path}
            if row["parent_repo_path"]:
                row["parent_repo_path"] = scopes.real_path(row["parent_repo_path"])
            if known := scopes.find(self.tx, row["id"]):
                # One spelling in use keeps the merged scope in use.
                archived_at = row["archived_at"] and known.archived_at
                self.tx.run(
                    "UPDATE scopes SET description = ?, archived_at = ? WHERE id = ?",
                    (known.description or row["description"], archived_at, known.id),
                )
            self.scope_ids[old_id] = known.id if known else self._insert(core.ScopeRow, row)["id"]

    def _runs(self) -> None:
        for row in self.source.rows("runs"):
            if row.get("id") != SYSTEM_RUN:
                held = row.get("task_id")
                row.setdefault("has_claimed_task", held is not None)
                row |= {"scope_id": self._scope_of(row), "last_task_id": held}
                self.run_ids.append(self._insert(core.RunRow, row)["id"])

    def _tasks(self) -> None:
        parents: dict[str, str] = {}
        for row in sorted(self.source.rows("task_edges"), key=lambda e: e.get("kind") == "gate"):
            edge = self.source.validated(graph.EdgeRow, row)
            parents.setdefault(edge["task_id"], edge["target_task_id"])
        for row in self.source.rows("task_supersessions"):
            supersession = self.source.validated(graph.SupersessionRow, row)
            parents[supersession["new_task_id"]] = supersession["old_task_id"]
        roots = derive.chain_roots(parents)
        for row in self.source.rows("tasks"):
            task_id = row.get("id", "")
            row |= {"chain_id": roots.get(task_id, task_id), "origin": derive.origin(row)}
            task = self._insert(core.TaskRow, row | {"scope_id": self._scope_of(row)})
            self.states[task["id"]] = task["status"], task["attempts"]

    def _events(self) -> None:
        history = derive.History(self.states)
        earliest = self.tx.now
        for row in self.source.rows("events"):
            at = epoch(row["created_at"]) if "created_at" in row else None
            row |= {"at": at, "payload_json": history.payload_json(row)}
            earliest = min(earliest, self._insert(core.EventRow, row)["at"])
        # The original deleted its events after a week.
        if self.states.keys() - history.created:
            events.note_pruned(self.tx, earliest)

    def _count_blockers(self) -> None:
        waits = [(id, edge) for id in self.states for edge in edges.outgoing(self.tx, id)]
        for target_id in {edge.target_task_id for _, edge in waits if edge.kind == "gate"}:
            branches.track(self.tx, edges.canonical(self.tx, target_id))
        for task_id in dict.fromkeys(id for id, _ in waits):
            if self.states[task_id][0] == "queued":
                edges.follow_replacements(self.tx, task_id)
            blockers.recount(self.tx, task_id)

    def _end_live_runs(self) -> list[str]:
        """No supervisor will ever report on these runs, so their tasks go back at no cost."""
        held = [id for id, (status, _) in self.states.items() if status in HELD]
        for task_id in held:
            task, holder = tasks.get(self.tx, task_id), runs.holder(self.tx, task_id)
            moves.apply(
                self.tx,
                task,
                RECLAIM,
                actor_run_id=SYSTEM_RUN,
                run_id=holder.id if holder else None,
                attempts=max(task.attempts - 1, 0),
                reason=_WHY_ENDED,
            )
        for run_id in self.run_ids:
            self.tx.run("UPDATE runs SET task_id = NULL WHERE id = ?", (run_id,))
            endings.cleanup(self.tx, run_id, _WHY_ENDED)
        return held

    def _scope_of(self, row: Row) -> str | None:
        return self.scope_ids.get(row.get("scope_id", ""), row.get("scope_id"))
