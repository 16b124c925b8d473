"""A row is a task in its chain. Its run, its lamps and why it waits are attributes of the row."""

from collections.abc import Iterable

from pdx.config.load import Config
from pdx.config.sections.supervisor import Supervision
from pdx.domain.records import HELD
from pdx.domain.text import one_line
from pdx.store.landing import verifications
from pdx.store.reports.overview import Placed, placed
from pdx.store.supervision import launches, spending
from pdx.store.transaction import Tx
from pdx.views.overview import agents
from pdx.views.overview.lamps import in_words, lamps, say_unchecked
from pdx.views.overview.reasons import Reasons
from pdx.views.overview.shapes import (
    Agent,
    Row,
)


class Rows:
    """Makes rows, from one look at the live runs."""

    def __init__(self, tx: Tx, config: Config, max_afk: float | None = None) -> None:
        self._tx, self._contract = tx, config.artifact_rules
        current = launches.current(tx)
        self.live = [each for each in current if each.run.status == "live"]
        limits = config.section(Supervision)
        self._reasons = Reasons(
            tx, current, int(max_afk or limits.max_afk), limits.max_asking, config
        )
        self._starting = {
            each.for_task_id: each.run for each in self.live if not each.run.has_claimed_task
        }
        self._paths = config.paths
        self._launching_on = {it.run.id: it.remote for it in self.live if it.phase == "launching"}
        self.clashes = agents.clashes_among(tx, (each.run for each in self.live))

    def of(self, task_ids: Iterable[str]) -> list[Row]:
        """In the order given."""
        found = placed(self._tx, task_ids)
        run_ids = [each.run_id for each in found if each.run_id]
        claimants = agents.shapes(self._tx, run_ids, self.clashes)
        costs = spending.of_tasks(self._tx, [each.task.id for each in found])
        for run in filter(self._is_out_of_reach, claimants.values()):
            run["out_of_reach"] = True
        return [
            self._row(each, claimants.get(each.run_id or ""), costs.get(each.task.id))
            for each in found
        ]

    def _delay(self, run_id: str) -> str | None:
        if not (host := self._launching_on.get(run_id)):
            return None
        from pdx.remote import health

        return health.read(self._paths, host).delays.get(run_id)

    def _is_out_of_reach(self, run: Agent) -> bool:
        if "host" not in run or run["status"] != "live":
            return False
        from pdx.remote import health

        seen = health.read(self._paths, run["host"])
        # A replay may be of a time before it fell silent.
        return run["id"] in seen.silent and self._tx.now >= (seen.since or 0)

    def _row(self, found: Placed, run: Agent | None, cost: spending.Spent | None) -> Row:
        tx, task = self._tx, found.task
        lit = lamps(tx, task, run, found.lands, self._contract)
        why = self._reasons.why(task) if task.status == "queued" else None
        if task.claimable and (launched := self._starting.get(task.id)):
            run, why = agents.shape(tx, launched, self.clashes), f"{launched.agent} is starting"
        if run and (delay := self._delay(run["id"])):
            why = f"{run['agent']} is starting, and its pod waits ({delay})"
        if run and task.status not in HELD and task.status != "queued":
            # The run may have moved on, and its clashes are then another row's.
            run = {**run, "clashes": []}
        row: Row = {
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
            "alert_kind": found.alert_kind,
            "repo": found.repo,
            "cost": (cost or spending.NO_RUNS).as_json(),
            "progress": in_words(lit),
        }
        if say_unchecked(lit):
            row["unchecked"] = True
        if verdict := verifications.shape(tx, task):
            row["verification"] = verdict
        if task.priority and task.status in ("queued", *HELD):
            row["priority"] = task.priority
        return row
