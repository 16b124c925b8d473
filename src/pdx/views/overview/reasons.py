"""Why a queued task has not started."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from pdx.domain.launches import Launch
from pdx.domain.records import BROKEN, Task
from pdx.domain.roles import Role
from pdx.domain.text import one_line
from pdx.domain.times import span
from pdx.store.graph import queue
from pdx.store.supervision import pauses
from pdx.store.transaction import Tx

# An unfinished target, or member of a gate's branch: a broken one first, else the oldest.
_BLOCKERS = """
    SELECT e.kind, t.title, t.status FROM task_edges e JOIN tasks t ON t.id = CASE e.kind
        WHEN 'after' THEN e.target_task_id
        WHEN 'gate' THEN (
            SELECT u.id FROM tasks u WHERE u.id IN (
                SELECT canonical_task_id FROM branch_members INDEXED BY branch_members_unfinished
                WHERE root_task_id = e.target_task_id AND done = 0 LIMIT 50)
            ORDER BY u.status NOT IN ('failed', 'dead_letter', 'cancelled'), u.seq LIMIT 1
        ) END
    WHERE e.task_id = ? AND t.status != 'done'
    ORDER BY t.status NOT IN ('failed', 'dead_letter', 'cancelled'), t.seq LIMIT 1
"""


class Reasons:
    def __init__(self, tx: Tx, current: Sequence[Launch], max_afk: int) -> None:
        self._tx, self._max_afk = tx, max_afk
        self._afk = sum(each.run.mode == "afk" for each in current)
        self._busy = Counter((each.run.agent, each.run.scope_id) for each in current)
        self._queues: dict[tuple[str, str], tuple[str | None, str | None]] = {}

    def why(self, task: Task) -> str:
        if task.parked:
            return "held by a budget" if task.parked.startswith("budget:") else task.parked
        if task.blockers:
            return self._blocked(task)
        line = (task.scope_id, task.capability)
        if line not in self._queues:
            self._queues[line] = (self._held_up(*line), queue.first(self._tx, *line))
        held_up, first = self._queues[line]
        return held_up or ("next in line" if first == task.id else "in line")

    def _blocked(self, task: Task) -> str:
        row = self._tx.one(_BLOCKERS, (task.id,))
        if row is None:
            return "blocked"
        title = one_line(row["title"], 120)
        if row["status"] in BROKEN:
            return f"stuck behind {row['status'].replace('_', ' ')}: {title}"
        more = f" (+{task.blockers - 1})" if task.blockers > 1 else ""
        return f"{'after' if row['kind'] == 'after' else 'gated on'} {title}{more}"

    @cached_property
    def _pauses(self) -> dict[str, pauses.Pause]:
        return {each.key: each for each in pauses.active(self._tx)}

    def _held_up(self, scope_id: str, capability: str) -> str | None:
        roles = self._tx.rules.claimants(capability)
        if not roles:
            return f"no role claims {capability}"
        reasons = [self._for_role(role, scope_id) for role in roles]
        return reasons[0] if all(reasons) else None

    def _for_role(self, role: Role, scope_id: str) -> str | None:
        if role.resident:
            return f"for {role.name} to claim"
        if stop := next((key for key in self._pauses if pauses.stops_all_launches(key)), None):
            return "today's budget is spent" if stop.startswith("budget:") else "the box is paused"
        if pause := self._pauses.get(pauses.launch_key(role.name, scope_id)):
            if pause.until is None:
                return f"{role.name} cannot start"
            return f"{role.name} retries in {span(pause.until - self._tx.now)}"
        if self._busy[role.name, scope_id] >= role.max_per_scope:
            return f"{role.name} is busy here"
        if role.mode == "afk" and self._afk >= self._max_afk:
            return "every AFK slot is taken"
        return self._harness_paused(role)

    def _harness_paused(self, role: Role) -> str | None:
        """Judged by the harness that the role last ran on, which is what met the refusal."""
        if not any(key.startswith("harness:") for key in self._pauses):
            return None
        kind = self._tx.value(
            """SELECT harness_kind FROM launches JOIN runs ON id = run_id WHERE agent_kind = ?
               ORDER BY launches.rowid DESC LIMIT 1""",
            (role.name,),
        )
        return f"{kind} is paused" if pauses.harness_key(kind or "") in self._pauses else None
