"""Why claimable work gets no run. Pure: the plan obeys it, and the views quote it."""

from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import NamedTuple

from pdx.domain.records import GLOBAL, Run
from pdx.domain.roles import Mode, Role
from pdx.domain.times import span
from pdx.store.supervision.pauses import Pause, harness_key, launch_key, stops_all_launches

_ONLY_READ = frozenset({"intake", "clarify", "triage"})


class Offer(NamedTuple):
    """A host under `[hosts]` that takes the work."""

    host: str
    slots: int
    # Why it cannot for now, whatever its load.
    obstacle: str | None = None


class Capacity:
    """What limits launches at one moment: the pauses in force, and the slots that are taken."""

    def __init__(
        self,
        now: float,
        pauses: Mapping[str, Pause],
        runs: Iterable[Run],
        max_afk: int,
        asking: Container[str] = (),
        max_asking: int = 0,
        elsewhere: Mapping[str, str | None] = {},
    ) -> None:
        """`asking` are the runs that wait for an approval. Up to `max_asking` stand aside.

        `elsewhere` has the host of each run that is on another machine. It takes a slot there.
        """
        self.on_host: Counter[str] = Counter()
        self.now, self.pauses, self.max_afk = now, pauses, max_afk
        self.general_pause = next(filter(stops_all_launches, pauses), None)
        self.afk = 0
        self.in_scope: Counter[tuple[str, str]] = Counter()
        self.aside: Counter[tuple[str, str]] = Counter()
        for run in runs:
            self.occupy(run.agent, run.scope_id, run.mode, host := elsewhere.get(run.id))
            if run.mode == "afk" and run.id in asking and self.aside.total() < max_asking:
                self.afk -= not host
                self.aside[run.agent, run.scope_id] += 1

    def busy_in(self, role: Role, scope_id: str) -> int:
        """A run that may have edits in a checkout keeps it, even while it stands aside."""
        shares = scope_id == GLOBAL or _ONLY_READ.issuperset(role.claims)
        return self.in_scope[role.name, scope_id] - shares * self.aside[role.name, scope_id]

    def occupy(self, role: str, scope_id: str, mode: Mode, host: str | None = None) -> None:
        if host:
            self.on_host[host] += 1
        else:
            self.afk += mode == "afk"
        self.in_scope[role, scope_id] += 1

    def host_among(self, offers: Sequence[Offer]) -> str | None:
        """The least loaded one that has room, and of those the first."""
        free = [it for it in offers if not it.obstacle and self.on_host[it.host] < it.slots]
        return min(free, key=lambda it: self.on_host[it.host] / it.slots).host if free else None


def why_waiting(
    capacity: Capacity,
    role: Role,
    scope_id: str,
    harness_kind: str | None,
    offers: Sequence[Offer] = (),
) -> str | None:
    """Why the role cannot be launched for a task in the scope. None if it can."""
    if role.resident:
        return f"for {role.name} to claim"
    if key := capacity.general_pause:
        return "today's budget is spent" if key.startswith("budget:") else "the box is paused"
    if pause := capacity.pauses.get(launch_key(role.name, scope_id)):
        if pause.until is None:
            return f"{role.name} cannot start"
        return f"{role.name} retries in {span(pause.until - capacity.now)}"
    if capacity.busy_in(role, scope_id) >= role.max_per_scope:
        return f"{role.name} is busy here"
    if offers and not capacity.host_among(offers):
        full = [offer.host for offer in offers if not offer.obstacle]
        return f"every slot on {' and '.join(full)} is taken" if full else offers[0].obstacle
    if not offers and role.mode == "afk" and capacity.afk >= capacity.max_afk:
        return "every AFK slot is taken"
    if harness_kind and harness_key(harness_kind) in capacity.pauses:
        return f"{harness_kind} is paused"
    return None
