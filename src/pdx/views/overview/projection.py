"""The overview. Every list is bounded and read through an index, so history costs nothing."""

from pdx.config.load import Config
from pdx.domain.times import stamp
from pdx.store.landing import waits
from pdx.store.messaging import messages
from pdx.store.records import worktrees
from pdx.store.records.events import DAY
from pdx.store.reports import overview
from pdx.store.reports.overview import Filter
from pdx.store.scheduling import timetable
from pdx.store.supervision import pauses, spending
from pdx.store.transaction import Tx
from pdx.views import pull_requests
from pdx.views.overview import agents, needs_person
from pdx.views.overview.rows import Rows
from pdx.views.overview.shapes import (
    DatedProjection,
    Projection,
    Scheduled,
)


def project(tx: Tx, config: Config, wanted: Filter, max_afk: float | None = None) -> Projection:
    maker = Rows(tx, config, max_afk)
    items = needs_person.waiting(tx, config, wanted.limit)
    moving = overview.moving(tx, wanted)
    planned, planned_count = overview.planned(tx, wanted)
    finished, finished_count = overview.finished(tx, wanted)
    open_rows = maker.of([*moving, *planned])
    chains = {row["chain_id"] for row in open_rows if row["chain_id"] != row["id"]}
    chains |= {item.task.chain_id for item in items if item.task and item.kind == "alert"}
    steps = [id for id in overview.finished_steps(tx, chains, wanted) if id not in finished]
    residents = {role.name for role in tx.rules.roles.values() if role.resident}
    more = needs_person.left_out(tx, wanted.limit) if len(items) >= wanted.limit else 0
    return {
        "waiting": [item.as_json(tx.now) for item in items],
        "moving": open_rows[: len(moving)],
        "planned": open_rows[len(moving) :],
        "finished": maker.of([*finished, *steps]),
        "counts": {
            "waiting": len(items) + more,
            "moving": len(moving),
            "planned": planned_count,
            "finished": finished_count,
        },
        "residents": [
            agents.shape(tx, each.run, {}) for each in maker.live if each.run.agent in residents
        ],
        "clashes": [{"path": path, "run_ids": ids} for path, ids in maker.clashes.items()],
        "pauses": [
            {
                "key": each.key,
                "reason": each.reason,
                "until": stamp(each.until) if each.until else None,
            }
            for each in sorted(pauses.active(tx), key=lambda each: (each.since, each.key))
        ],
        "unread_messages": messages.unread_by_role(tx),
        "pull_requests": pull_requests.open_ones(tx),
        "kept_worktrees": [
            {"path": str(each.path), "branch": each.branch, "reason": each.kept_reason}
            for each in worktrees.kept(tx)
        ],
        "trunks_behind": [
            {
                "scope_id": each.scope_id,
                "title": each.title,
                "detail": each.detail,
                "command": each.command,
            }
            for each in waits.listing(tx)
            if each.cause == "behind"
        ],
        "today": spending.total_for(tx, "day", spending.local_day(tx.now)).as_json(),
        "last_24h": spending.after(tx, tx.now - DAY).as_json(),
    }


def next_schedules(tx: Tx) -> list[Scheduled]:
    """Work that is planned for a time, soonest first."""
    return [
        {"name": each.name, "next_at": stamp(each.next_at)}
        for each in timetable.SCHEDULES.listing(tx)
        if each.next_at
    ]


def empty(now: float) -> DatedProjection:
    """The overview of a box that has never been set up."""
    return {
        "at": stamp(now),
        "waiting": [],
        "moving": [],
        "planned": [],
        "finished": [],
        "counts": {"waiting": 0, "moving": 0, "planned": 0, "finished": 0},
        "residents": [],
        "clashes": [],
        "pauses": [],
        "pull_requests": [],
        "kept_worktrees": [],
        "trunks_behind": [],
        "unread_messages": {},
        "today": spending.NO_RUNS.as_json(),
        "last_24h": spending.NO_RUNS.as_json(),
        "pruned_before": None,
    }
