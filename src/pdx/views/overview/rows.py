"""A row is a task in its chain. Its run, its lamps and why it waits are attributes of the row."""

import json
from collections.abc import Iterable

from pdx.config.load import Config
from pdx.config.sections.supervisor import Supervision
from pdx.domain.records import HELD, Task
from pdx.domain.text import one_line
from pdx.store.records import tasks
from pdx.store.supervision import launches
from pdx.store.transaction import Tx
from pdx.views.overview import agents
from pdx.views.overview.lamps import lamps
from pdx.views.overview.reasons import Reasons
from pdx.views.shapes import Shape

_COLUMNS = ", ".join(f"t.{name}" for name in tasks.COLUMNS.split(", "))
_ROWS = f"""
    SELECT {_COLUMNS}, a.kind AS alert_kind,
        coalesce(s.parent_repo_path, s.canonical_path) AS repo,
        CASE WHEN t.status != 'queued' THEN coalesce(
            (SELECT id FROM runs WHERE task_id = t.id),
            (SELECT run_id FROM events WHERE task_id = t.id
             AND type IN ('task.claimed', 'task.handed_over') ORDER BY seq DESC LIMIT 1)
        ) END AS run_id,
        EXISTS (SELECT 1 FROM landings WHERE task_id = t.id OR scope_id = t.scope_id) AS lands
    FROM json_each(?) wanted CROSS JOIN tasks t ON t.id = wanted.value
    JOIN scopes s ON s.id = t.scope_id LEFT JOIN repair_alerts a ON a.task_id = t.id
"""


class Rows:
    """Makes rows, from one look at the live runs."""

    def __init__(self, tx: Tx, config: Config, max_afk: float | None = None) -> None:
        self._tx, self._contract = tx, config.artifact_rules
        current = launches.current(tx)
        self.live = [each for each in current if each.run.status == "live"]
        self._reasons = Reasons(tx, current, int(max_afk or config.section(Supervision).max_afk))
        self._starting = {
            each.for_task_id: each.run for each in self.live if not each.run.has_claimed_task
        }
        self.clashes = agents.clashes_among(tx, (each.run for each in self.live))

    def of(self, task_ids: Iterable[str]) -> list[Shape]:
        """In the order given."""
        rows = self._tx.all(_ROWS, (json.dumps(list(task_ids)),))
        run_ids = [row["run_id"] for row in rows if row["run_id"]]
        claimants = agents.shapes(self._tx, run_ids, self.clashes)
        return [
            self._row(tasks.from_row(row), claimants.get(row["run_id"]), row["lands"])
            | {"alert_kind": row["alert_kind"], "repo": row["repo"]}
            for row in rows
        ]

    def _row(self, task: Task, run: Shape | None, lands: bool) -> Shape:
        tx = self._tx
        lit = lamps(tx, task, run, lands, self._contract)
        why = self._reasons.why(task) if task.status == "queued" else None
        if task.claimable and (launched := self._starting.get(task.id)):
            run, why = agents.shape(tx, launched, self.clashes), f"{launched.agent} is starting"
        if run and task.status not in HELD and task.status != "queued":
            # The run may have moved on, and its clashes are then another row's.
            run = run | {"clashes": []}
        return {
            "id": task.id,
            "seq": task.seq,
            "title": one_line(task.title[:1000], 300),
            "status": task.status,
            "capability": task.capability,
            "scope_id": task.scope_id,
            "chain_id": task.chain_id,
            "attempts": task.attempts,
            "max_attempts": task.max_attempts,
            "created_at": task.created_at,
            "completed_at": task.completed_at,
            "why": why,
            "blocked": task.status == "queued" and task.blockers > 0,
            "run": run,
            "lamps": {name: state for name, (state, _) in lit.items()},
            "evidence": {name: evidence for name, (_, evidence) in lit.items()},
        }
