"""What to do about a snapshot. Pure: no I/O, no clock."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from math import inf
from typing import cast

from pdx.config.sections.supervisor import Supervision
from pdx.domain.launches import backoff
from pdx.domain.records import GLOBAL
from pdx.domain.roles import Role
from pdx.store.supervision import pauses
from pdx.store.supervision.pauses import Pause
from pdx.supervisor.actions import (
    Action,
    Adopt,
    Announce,
    End,
    EndReason,
    LiftBudgetStops,
    ReportStall,
    ReportUnknown,
    ReviewHoldups,
    Start,
    StopOverrun,
    Wake,
)
from pdx.supervisor.observe import Demand, Seen, Snapshot
from pdx.supervisor.obstacles import Capacity, Offer, why_waiting

# A model that is visibly at work may think for a long time before its first command.
_THINKING_FACTOR = 10
# A session that reports no activity cannot say when it has finished speaking.
_LAST_WORDS_SECONDS = 1.0
# A wake that lands costs a model turn, so repeats spread out much further than failed tries.
_REWAKE = (20.0, 3600.0)
_RETRY_WAKE = (0.25, 3.0)
# Another harness gets only a note of a session's conversation. So a session waits out a shorter
# pause than this, and a resident goes back to her first harness only after so long a silence.
_WORTH_A_CONVERSATION, _QUIET_BEFORE_RETURN = 300.0, 1800.0


@dataclass(frozen=True)
class Woken:
    newest_unread: int
    at: float
    landed: bool
    # Wakes in a row with this outcome.
    times: int


@dataclass(frozen=True)
class Memory:
    """What this supervisor knows beyond the store. Losing it is harmless."""

    # Actions under way, by key.
    busy: Mapping[str, Action] = field(default_factory=dict)
    # The run that each busy Start is making, by the action's key.
    starting: Mapping[str, str] = field(default_factory=dict)
    # Successors that are being spawned for a promotion or a demotion.
    spawning: frozenset[str] = frozenset()
    woken: Mapping[str, Woken] = field(default_factory=dict)
    # When each run that is unknown became so.
    unknown_since: Mapping[str, float] = field(default_factory=dict)
    # Deadlines count from here at the earliest: this supervisor's start, or the last clock jump.
    steady_since: float = 0.0
    # Stored moments from before the last jump, each as the clock would show it now.
    carried: Mapping[float, float] = field(default_factory=dict)
    # Since when each run on another machine has been seen alive without a break.
    in_touch_since: Mapping[str, float] = field(default_factory=dict)

    def since(self, moment: float, now: float) -> float:
        """Where a deadline counts from, so that only time in which the box ran is spent."""
        if moment in self.carried:
            return self.carried[moment]
        return self.steady_since if moment > now else max(moment, self.steady_since)


@dataclass
class Plan:
    now: float
    actions: list[Action] = field(default_factory=list)
    # The next moment at which time alone changes the answer.
    review_at: float = float("inf")

    def due(self, moment: float) -> bool:
        if moment > self.now:
            self.review_at = min(self.review_at, moment)
        return moment <= self.now


def plan(snapshot: Snapshot, memory: Memory, settings: Supervision) -> Plan:
    result = Plan(snapshot.now)
    residents = {role.name for role in snapshot.roles if role.resident}
    in_hand = {*memory.busy, *memory.starting.values(), *memory.spawning}
    for seen in snapshot.seen:
        if seen.launch.run.id in in_hand:
            continue
        if seen.launch.remote and seen.sighting.liveness == "unknown":
            # Nothing can be done to it. Its host has the alert, if this lasts.
            continue
        resident = seen.launch.run.agent in residents
        action = _settle(seen) or _keep(seen, resident, snapshot, memory, settings, result)
        if action:
            result.actions.append(action)
    if snapshot.unannounced and Announce().key not in memory.busy:
        result.actions.append(Announce())
    if snapshot.outgrown_holds and LiftBudgetStops().key not in memory.busy:
        result.actions.append(LiftBudgetStops())
    if snapshot.holdups_due and ReviewHoldups().key not in memory.busy:
        result.actions.append(ReviewHoldups())
    for pause in snapshot.pauses.values():
        if pause.until:
            result.due(pause.until)
    result.actions += _starts(snapshot, memory, settings)
    return result


def moments(snapshot: Snapshot) -> set[float]:
    """Every stored moment that a deadline may count from."""
    return {
        moment
        for each in (seen.launch for seen in snapshot.seen)
        for moment in (each.launched_at, each.session_began_at, each.progress_at, each.released_at)
        if moment is not None
    }


def _settle(seen: Seen) -> Action | None:
    """Bring the record and the process back into agreement."""
    launch, liveness = seen.launch, seen.sighting.liveness
    if launch.phase == "terminating":
        return End(launch, cast(EndReason, launch.stop_reason))
    if launch.run.status != "live":
        return End(launch, "killed")
    if launch.move_to and launch.run.task_id:
        return End(launch, "moved")
    if liveness == "gone":
        return End(launch, "exited")
    if liveness == "alive" and launch.phase == "launching":
        return Adopt(launch, seen.sighting.pid)
    return None


def _keep(
    seen: Seen,
    resident: bool,
    snapshot: Snapshot,
    memory: Memory,
    settings: Supervision,
    result: Plan,
) -> Action | None:
    """Deadlines and wakes for a run that has not gone."""
    launch, run = seen.launch, seen.launch.run
    if seen.sighting.liveness != "alive":
        began = memory.since(memory.unknown_since.get(run.id, result.now), result.now)
        if not seen.stall_reported and result.due(began + settings.stall_seconds):
            return ReportUnknown(launch, result.now - began)
        return None
    at_dialog = run.mode == "hitl" and launch.session_began_at is None
    if at_dialog or launch.activity == "waiting":
        return None

    def since(moment: float) -> float:
        # While its link was down, a run could show no sign of work.
        return max(memory.since(moment, result.now), memory.in_touch_since.get(run.id, 0))

    began = memory.since(launch.launched_at, result.now)
    if resident:
        pass
    elif run.task_id is None and launch.released_at is not None:
        if result.due(since(launch.released_at) + _linger(seen, settings)):
            return End(launch, "finished")
    elif run.task_id is None or (seen.has_hooks and launch.session_began_at is None):
        thinking = seen.has_hooks and launch.activity != "idle"
        allowed = settings.claim_seconds * (_THINKING_FACTOR if thinking else 1)
        if result.due(since(launch.session_began_at or launch.launched_at) + allowed):
            return End(launch, "no_claim")
    elif run.mode == "afk" and result.due(began + snapshot.run_seconds):
        return StopOverrun(launch, result.now - began)
    elif not seen.stall_reported and (run.mode == "afk" or launch.activity == "working"):
        quiet_since = since(launch.progress_at)
        if result.due(quiet_since + settings.stall_seconds):
            return ReportStall(launch, result.now - quiet_since)

    limit = snapshot.pauses.get(pauses.harness_key(run.harness))
    if seen.alternative and _changes_harness(seen, resident, limit, since, result):
        return End(launch, "fallback")
    if seen.newest_unread and not (limit and limit.until):
        return _wake(seen, memory.woken.get(run.id), result)
    return None


def _changes_harness(
    seen: Seen, resident: bool, limit: Pause | None, since: Callable[[float], float], result: Plan
) -> bool:
    """For an idle session, when a launch would get another harness. `limit` is on its own."""
    if limit:
        is_needed = seen.newest_unread or (seen.alternative and seen.alternative.was_refused)
        return bool(is_needed) and (limit.until or inf) - limit.since >= _WORTH_A_CONVERSATION
    if not resident or seen.launch.run.task_id or seen.newest_unread:
        return False
    return result.due(since(seen.launch.activity_since) + _QUIET_BEFORE_RETURN)


def _linger(seen: Seen, settings: Supervision) -> float:
    """How long a run may stay after letting go of its task."""
    if seen.launch.run.mode == "afk":
        return settings.exit_grace_seconds
    if not seen.has_hooks:
        return min(_LAST_WORDS_SECONDS, settings.exit_grace_seconds)
    return 0 if seen.launch.activity == "idle" else settings.exit_grace_seconds


def _wake(seen: Seen, last: Woken | None, result: Plan) -> Wake | None:
    if last and seen.newest_unread <= last.newest_unread:
        if last.landed and seen.launch.activity == "working":
            return None
        first, longest = _REWAKE if last.landed else _RETRY_WAKE
        if last.at <= result.now and not result.due(last.at + backoff(first, last.times, longest)):
            return None
    return Wake(seen.launch, seen.newest_unread)


class _Slots:
    """Who occupies what: every process that may exist, and every launch under way."""

    def __init__(self, snapshot: Snapshot, memory: Memory, settings: Supervision) -> None:
        self.keys = set(memory.busy)
        runs = (seen.launch.run for seen in snapshot.seen)
        self.capacity = Capacity(
            snapshot.now,
            snapshot.pauses,
            runs,
            settings.max_afk,
            snapshot.asking,
            settings.max_asking,
            {seen.launch.run.id: seen.launch.remote for seen in snapshot.seen},
        )
        self.about_to_claim: Counter[tuple[str, str]] = Counter()
        for launch in (seen.launch for seen in snapshot.seen):
            run = launch.run
            if run.status == "live" and not run.has_claimed_task:
                self.about_to_claim[run.scope_id, launch.capability] += 1
        recorded = {seen.launch.run.id for seen in snapshot.seen}
        for key, action in memory.busy.items():
            if isinstance(action, Start) and memory.starting.get(key) not in recorded:
                self._count(action)

    def take(
        self,
        role: Role,
        scope_id: str,
        capability: str,
        task_id: str | None,
        offers: Sequence[Offer] = (),
    ) -> Start:
        slot, host = 0, self.capacity.host_among(offers)
        while (start := Start(role, scope_id, capability, task_id, slot, host)).key in self.keys:
            slot += 1
        self.keys.add(start.key)
        self._count(start)
        return start

    def _count(self, start: Start) -> None:
        self.capacity.occupy(start.role.name, start.scope_id, start.role.mode, start.host)
        self.about_to_claim[start.scope_id, start.capability] += 1

    def room_for(self, demand: Demand) -> bool:
        role, kind = demand.role, demand.harness_kind
        if why_waiting(self.capacity, role, demand.scope_id, kind, demand.offers):
            return False
        return self.about_to_claim[demand.scope_id, demand.capability] < demand.tasks


def _starts(snapshot: Snapshot, memory: Memory, settings: Supervision) -> list[Start]:
    slots = _Slots(snapshot, memory, settings)
    # A resident role stays reachable through every pause but her own.
    starts = [
        slots.take(role, GLOBAL, role.claims[0], None)
        for role in snapshot.roles
        if role.resident
        and not slots.capacity.in_scope[role.name, GLOBAL]
        and pauses.launch_key(role.name, GLOBAL) not in snapshot.pauses
    ]
    for demand in snapshot.demands:
        while slots.room_for(demand):
            work = demand.scope_id, demand.capability, demand.first_task_id
            starts.append(slots.take(demand.role, *work, demand.offers))
    return starts
