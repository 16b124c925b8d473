"""What is ready, what is blocked and why, and what was just finished."""

from collections.abc import Sequence
from typing import NotRequired, TypedDict

from pdx.domain.records import TaskStatus
from pdx.store.graph import edges, gate_edges
from pdx.store.records import tasks
from pdx.store.reports import sections
from pdx.store.reports.summaries import TaskSummary, summaries
from pdx.store.transaction import Tx
from pdx.views import shapes
from pdx.views.graph import INNER_LIMIT
from pdx.views.history import Level

DEFAULT_LIMIT = 25
_RECENT_SECONDS = 3600


class Blocker(TypedDict):
    id: str
    scope_id: str
    status: TaskStatus
    scope_description: str | None


class BlockedTask(TaskSummary, shapes.Unresolved, shapes.Parked):
    gates: list[shapes.GateEdgeShape]
    blockers: list[Blocker]


class Briefing(TypedDict):
    ready: list[TaskSummary]
    ready_omitted: NotRequired[int]
    blocked: list[BlockedTask]
    blocked_omitted: NotRequired[int]
    recentlyCompleted: list[TaskSummary]
    recentlyCompleted_omitted: NotRequired[int]
    history: NotRequired[Level]


class InProgress(TypedDict):
    inProgress: list[TaskSummary]
    inProgress_omitted: NotRequired[int]


class FullBriefing(Briefing, InProgress):
    """What the Markdown shows."""


def briefing(tx: Tx, capabilities: Sequence[str] | None, limit: int = DEFAULT_LIMIT) -> Briefing:
    """Each list holds at most `limit` tasks (0 for all), and `<name>_omitted` counts the rest."""
    ready = sections.ready(tx, capabilities, limit)
    blocked = sections.blocked(tx, capabilities, limit)
    done = sections.done_since(tx, tx.now - _RECENT_SECONDS, limit)
    view: Briefing = {
        "ready": ready.tasks,
        "ready_omitted": ready.omitted,
        "blocked": [_blocked(tx, task, INNER_LIMIT if limit else 0) for task in blocked.tasks],
        "blocked_omitted": blocked.omitted,
        "recentlyCompleted": done.tasks,
        "recentlyCompleted_omitted": done.omitted,
    }
    return shapes.trimmed(view)


def in_progress(tx: Tx, limit: int = DEFAULT_LIMIT) -> InProgress:
    held = sections.held(tx, limit)
    return shapes.trimmed(InProgress(inProgress=held.tasks, inProgress_omitted=held.omitted))


def _blocked(tx: Tx, task: TaskSummary, limit: int) -> BlockedTask:
    unresolved = shapes.unresolved(edges.unresolved(tx, task["id"]), limit)
    gates = gate_edges.of(tx, task["id"])
    return {
        **task,
        **unresolved,
        "gates": [shapes.gate_edge(gate, limit) for gate in gates if gate.state != "clear"],
        "blockers": [
            {
                "id": blocker["id"],
                "scope_id": blocker["scope_id"],
                "status": blocker["status"],
                "scope_description": blocker["scope_description"],
            }
            for blocker in summaries(tx, unresolved["unresolved_dependency_ids"])
        ],
        **shapes.parked(tasks.get(tx, task["id"])),
    }
