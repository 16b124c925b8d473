"""One consistent look at the store and the hosts. Changes nothing."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path

from pdx.config.agents.changes import USE
from pdx.config.load import Config
from pdx.config.sections.budgets import Budgets
from pdx.domain.errors import PdxError
from pdx.domain.launches import Launch
from pdx.domain.records import Scope
from pdx.domain.roles import Role
from pdx.harness import choosing, registry
from pdx.hosts.protocol import Sighting
from pdx.store.graph import queue
from pdx.store.messaging import announcements, forwarding, messages
from pdx.store.records import scopes
from pdx.store.supervision import approvals, budgets, holdups, launches, pauses
from pdx.store.supervision.pauses import Pause
from pdx.store.transaction import Tx
from pdx.supervisor.box import Box
from pdx.supervisor.fallback import sessions
from pdx.supervisor.obstacles import Offer


@dataclass(frozen=True)
class Seen:
    launch: Launch
    sighting: Sighting
    # Whether its harness reports activity.
    has_hooks: bool
    newest_unread: int = 0
    stall_reported: bool = False
    alternative: sessions.Alternative | None = None


@dataclass(frozen=True)
class Demand:
    """Claimable work of one capability in one scope, and a role that could take it."""

    role: Role
    scope_id: str
    capability: str
    first_task_id: str
    # Those of this priority or above, counted only as far as the role's cap.
    tasks: int = 1
    # The name of the harness that it would get. Looked up only while some harness is paused.
    harness_kind: str | None = None
    priority: int = 0
    # Empty if it is for this machine.
    offers: tuple[Offer, ...] = ()


@dataclass(frozen=True)
class Snapshot:
    now: float
    roles: Sequence[Role]
    seen: Sequence[Seen] = ()
    # In launch order: by priority, then by role, then oldest first.
    demands: Sequence[Demand] = ()
    pauses: Mapping[str, Pause] = field(default_factory=dict)
    unannounced: bool = False
    outgrown_holds: bool = False
    run_seconds: float = float("inf")
    holdups_due: bool = False
    # The runs that wait for an approval.
    asking: frozenset[str] = frozenset()


def observe(box: Box) -> Snapshot:
    config = box.config
    limits = config.section(Budgets)
    roles = list(config.rules.roles.values())
    with box.store.read() as tx:
        active = {pause.key: pause for pause in pauses.active(tx)}
        paused = {key for key in active if key.startswith(pauses.harness_key(""))}
        ready = queue.ready(tx)
        demands = [
            demand
            for role in roles
            for work in ready
            if work.capability in role.claims and not role.resident
            for demand in _demands(box, config, tx, role, work, paused)
        ]
        if demands and config.settings.tables.get("hosts"):
            demands = _with_offers(tx, config, active, demands)
        demands.sort(key=lambda demand: -demand.priority)
        current = launches.current(tx)
        has_mail = bool(messages.unread(tx, 1))
        unread = {
            launch.run.id: messages.newest_unread(tx, launch.run)
            for launch in current
            if has_mail and launch.run.mode == "hitl"
        }
        has_lists = any(each.key == USE and each.items[1:] for each in config.settings.changes)
        alternatives = {
            launch.run.id: sessions.alternative(box, tx, launch.run, paused)
            for launch in current
            if has_lists and launch.run.mode == "hitl" and launch.activity == "idle"
        }
        stalled = launches.reported_stalled(tx)
        unannounced = bool(announcements.due(tx, limit=1) or (has_mail and forwarding.stranded(tx)))
        outgrown = bool(budgets.outgrown(tx, limits))
        held_up = bool(holdups.due(tx))
        asking = approvals.asking(tx)
    seen = [
        Seen(
            launch,
            _look(box, launch),
            registry.declaration(launch.run.harness_kind).reports_activity,
            unread.get(launch.run.id, 0),
            launch.run.id in stalled,
            alternatives.get(launch.run.id),
        )
        for launch in current
    ]
    now, seconds = box.store.clock(), limits.run_seconds
    return Snapshot(
        now, roles, seen, demands, active, unannounced, outgrown, seconds, held_up, asking
    )


def workdir(box: Box, scope: Scope) -> Path:
    return Path(scope.canonical_path) if scope.canonical_path else box.paths.data


def _demands(
    box: Box, config: Config, tx: Tx, role: Role, work: queue.Ready, paused: set[str]
) -> Iterator[Demand]:
    """One for each priority, so that an urgent task does not pull its whole queue ahead."""
    line, kind = [work], None
    if role.max_per_scope > 1:
        line = queue.leading(tx, work.scope_id, work.capability, role.max_per_scope)
    if paused:
        # If this fails the launch will too, and that is where it is reported.
        with suppress(PdxError):
            scope = scopes.get(tx, work.scope_id)
            agent = config.agent(role.name, scope, workdir(box, scope))
            options = choosing.candidates(tx, config, agent, scope, work.task_id, box.env)
            kind = choosing.pick(options, paused).name
    count = 0
    for priority, (first, *rest) in groupby(line, lambda each: each.priority):
        count += 1 + len(rest)
        yield Demand(role, work.scope_id, work.capability, first.task_id, count, kind, priority)


def _with_offers(
    tx: Tx, config: Config, active: Mapping[str, Pause], demands: Sequence[Demand]
) -> list[Demand]:
    from pdx.supervisor.remote.placing import Placer

    placer = Placer(tx, config, active)
    return [
        replace(it, offers=placer.offers(it.role, scopes.get(tx, it.scope_id), it.capability))
        for it in demands
    ]


def _look(box: Box, launch: Launch) -> Sighting:
    try:
        return box.host_of(launch).look(launch.run.id)
    except (PdxError, OSError):
        return Sighting("unknown")
