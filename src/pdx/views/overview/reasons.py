"""Why a queued task has not started."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from pdx.domain.errors import PdxError
from pdx.domain.launches import Launch
from pdx.domain.records import BROKEN, Task
from pdx.domain.roles import Role
from pdx.domain.text import one_line
from pdx.store.graph import queue
from pdx.store.records import scopes
from pdx.store.reports import first_blocker
from pdx.store.supervision import approvals, launches, pauses
from pdx.store.transaction import Tx
from pdx.supervisor.obstacles import Capacity, Offer, why_waiting

if TYPE_CHECKING:
    from pdx.config.load import Config


class Reasons:
    def __init__(
        self,
        tx: Tx,
        current: Sequence[Launch],
        max_afk: int,
        max_asking: int = 0,
        config: "Config | None" = None,
    ) -> None:
        self._max_asking, self._config = max_asking, config
        self._tx, self._current, self._max_afk = tx, current, max_afk
        self._queues: dict[tuple[str, str], tuple[str | None, str | None]] = {}

    def why(self, task: Task) -> str:
        if task.parked:
            return "held by a budget" if task.parked.startswith("budget:") else task.parked
        if task.blockers:
            return self._blocked(task)
        line = (task.scope_id, task.capability)
        if line not in self._queues:
            self._queues[line] = (self._why_waiting(*line), queue.first(self._tx, *line))
        held_up, first = self._queues[line]
        return held_up or ("next in line" if first == task.id else "in line")

    def _blocked(self, task: Task) -> str:
        blocker = first_blocker.of(self._tx, task.id)
        if blocker is None:
            return "blocked"
        title = one_line(blocker.title, 120)
        if blocker.status in BROKEN:
            return f"stuck behind {blocker.status.replace('_', ' ')}: {title}"
        more = f" (+{task.blockers - 1})" if task.blockers > 1 else ""
        return f"{'after' if blocker.edge == 'after' else 'gated on'} {title}{more}"

    @cached_property
    def _capacity(self) -> Capacity:
        active = {each.key: each for each in pauses.active(self._tx)}
        runs, asking = (each.run for each in self._current), approvals.asking(self._tx)
        far = {each.run.id: each.remote for each in self._current}
        return Capacity(self._tx.now, active, runs, self._max_afk, asking, self._max_asking, far)

    def _offers(self, role: Role, scope_id: str, capability: str) -> tuple[Offer, ...]:
        if not (self._config and self._config.settings.tables.get("hosts")):
            return ()
        from pdx.supervisor.remote.placing import Placer

        placer = Placer(self._tx, self._config, self._capacity.pauses)
        return placer.offers(role, scopes.get(self._tx, scope_id), capability)

    def _why_waiting(self, scope_id: str, capability: str) -> str | None:
        roles = self._tx.rules.claimants(capability)
        if not roles:
            return f"no role claims {capability}"
        reasons = [
            why_waiting(
                self._capacity,
                role,
                scope_id,
                self._harness(role, scope_id, capability),
                self._offers(role, scope_id, capability),
            )
            for role in roles
        ]
        return reasons[0] if all(reasons) else None

    def _harness(self, role: Role, scope_id: str, capability: str) -> str | None:
        """The one that the role would get, while any harness is paused."""
        tx, config, active = self._tx, self._config, self._capacity.pauses
        if not any(key.startswith(pauses.harness_key("")) for key in active):
            return None
        if config:
            from pdx.harness import choosing

            # With no PATH it finds no harness, which is as well: the daemon's may differ from ours.
            with suppress(PdxError):
                scope, first = scopes.get(tx, scope_id), queue.first(tx, scope_id, capability)
                agent = config.agent(
                    role.name, scope, Path(scope.canonical_path or config.paths.data)
                )
                options = choosing.candidates(tx, config, agent, scope, first, {"PATH": ""})
                return choosing.pick(options, active).name
        return launches.last_harness_kind(tx, role.name)
