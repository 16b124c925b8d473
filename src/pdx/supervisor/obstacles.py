"""Why claimable work gets no run. Pure: the plan obeys it, and the views quote it."""

from collections import Counter
from collections.abc import Container, Iterable, Mapping

from pdx.domain.records import GLOBAL, Run
from pdx.domain.roles import Mode, Role
from pdx.domain.times import span
from pdx.store.supervision.pauses import Pause, harness_key, launch_key, stops_all_launches

_ONLY_READ = frozenset({"intake", "clarify", "triage"})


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
    ) -> None:
        """`asking` are the runs that wait for an approval. Up to `max_asking` stand aside."""
        self.now, self.pauses, self.max_afk = now, pauses, max_afk
        self.general_pause = next(filter(stops_all_launches, pauses), None)
        self.afk = 0
        self.in_scope: Counter[tuple[str, str]] = Counter()
        self.aside: Counter[tuple[str, str]] = Counter()
        for run in runs:
            self.occupy(run.agent, run.scope_id, run.mode)
            if run.mode == "afk" and run.id in asking and self.aside.total() < max_asking:
                self.afk -= 1
                self.aside[run.agent, run.scope_id] += 1

    def busy_in(self, role: Role, scope_id: str) -> int:
        """A run that may have edits in a checkout keeps it, even while it stands aside."""
        shares = scope_id == GLOBAL or _ONLY_READ.issuperset(role.claims)
        return self.in_scope[role.name, scope_id] - shares * self.aside[role.name, scope_id]

    def occupy(self, role: str, scope_id: str, mode: Mode) -> None:
        self.afk += mode == "afk"
        self.in_scope[role, scope_id] += 1


def why_waiting(
    capacity: Capacity, role: Role, scope_id: str, harness_kind: str | None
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
    if role.mode == "afk" and capacity.afk >= capacity.max_afk:
        return "every AFK slot is taken"
    if harness_kind and harness_key(harness_kind) in capacity.pauses:
        return f"{harness_kind} is paused"
    return None
