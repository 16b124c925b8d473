"""Whatever an id names, whole."""

from typing import Literal, NotRequired, TypedDict, final

from pdx.domain.errors import Invalid, NotFound
from pdx.domain.records import ProposalShape, Suggestion
from pdx.store.graph import alerts, pieces
from pdx.store.messaging import messages
from pdx.store.records import events, lookup, runs, tasks, worktrees
from pdx.store.reports import listings
from pdx.store.scheduling.timetable import MONITORS, SCHEDULES
from pdx.store.searching import search_index
from pdx.store.supervision import approvals, launches, spending
from pdx.store.supervision.spending import SpentShape
from pdx.store.transaction import Tx
from pdx.system.paths import Paths
from pdx.views import pull_requests, shapes
from pdx.views.inspection import Inspection, inspect, whole_artifact
from pdx.views.listing import ListedRun, ListedTask, run_shape, task_shape
from pdx.views.schedules import MonitorShape, ScheduleShape, monitor_shape, schedule_shape
from pdx.views.shapes import MessageShape, message_shape

_NOUNS = ("task", "run", "approval", "artifact", "message", "suggestion", "proposal", "event")
_CHOICES = 5


class Reason(TypedDict):
    kind: str
    text: str


class Place(TypedDict):
    path: str
    branch: str
    state: worktrees.State


@final
class ShownTask(Inspection):
    kind: Literal["task", "alert"]
    priority: int
    cost: SpentShape | None
    reasons: list[Reason]
    # Every task of its piece of work, itself included.
    piece: list[ListedTask]
    worktrees: list[Place]
    pull_requests: list[pull_requests.PullRequestShape]
    runs: list[ListedRun]
    messages: list[MessageShape]
    # Work of its remote runs that is on no git branch of the task's.
    saved: list[str]


@final
class ShownOther(TypedDict):
    """`kind` is the name of the key that holds it."""

    kind: Literal[
        "run", "approval", "artifact", "message", "event", "schedule", "monitor", "suggestion",
        "proposal",
    ]  # fmt: skip
    run: NotRequired[ListedRun]
    cost: NotRequired[SpentShape | None]
    approval: NotRequired[approvals.ApprovalShape]
    artifact: NotRequired[shapes.ArtifactWithBody]
    message: NotRequired[MessageShape]
    event: NotRequired[events.Event]
    schedule: NotRequired[ScheduleShape]
    monitor: NotRequired[MonitorShape]
    suggestion: NotRequired[Suggestion]
    proposal: NotRequired[ProposalShape]


def show(tx: Tx, given: str, paths: Paths | None = None) -> ShownTask | ShownOther:
    """Without `paths`, a proposal that is outdated is given as open."""
    noun, id = _find(tx, given.strip())
    match noun:
        case "task":
            return _task(tx, id)
        case "run":
            run, cost = runs.get(tx, id), spending.of_runs(tx, [id]).get(id)
            shape = run_shape(run, launches.get(tx, id))
            return {"kind": "run", "run": shape, "cost": cost.as_json() if cost else None}
        case "approval":
            return {"kind": "approval", "approval": approvals.get(tx, id).as_json()}
        case "artifact":
            return {"kind": "artifact", "artifact": whole_artifact(tx, id)}
        case "message" if message := messages.get(tx, id):
            return {"kind": "message", "message": message_shape(message)}
        case "suggestion":
            from pdx.store import suggestions

            return {"kind": "suggestion", "suggestion": suggestions.get(tx, id)}
        case "proposal":
            from pdx.curator import showing
            from pdx.store.curating import proposals

            return {"kind": "proposal", "proposal": showing.shape(tx, paths, proposals.get(tx, id))}
        case "event":
            return {"kind": "event", "event": events.get(tx, id)}
        case "schedule":
            return {"kind": "schedule", "schedule": schedule_shape(tx, SCHEDULES.get(tx, id))}
    return {"kind": "monitor", "monitor": monitor_shape(MONITORS.get(tx, id))}


def _find(tx: Tx, given: str) -> tuple[str, str]:
    """Its noun and its whole id. A whole id or name wins over those that it only begins."""
    if not given:
        raise Invalid("The id is empty. See the ids with: pdx status")
    # Events have no index by id, so they are looked for only when one is named.
    nouns = (noun for noun in _NOUNS if noun != "event" or given.startswith("event_"))
    found = [(noun, id) for noun in nouns for id in lookup.fitting(tx, f"{noun}s", noun, given)]
    for rows in (SCHEDULES, MONITORS):
        names = (row.name for row in rows.listing(tx))
        starts = (given, f"wakeup_{given}", f"monitor_{given}")
        found += [(rows.noun, name) for name in names if name.startswith(starts)]
    found = [(noun, id) for noun, id in found if id in (given, f"{noun}_{given}")] or found
    if not found:
        raise NotFound(
            f"Nothing has the id {given[:80]!r}. See the ids with `pdx status` or `pdx task list`, "
            "or look for words with `pdx search`."
        )
    if len(found) > 1:
        choices = ", ".join(id for _, id in found[:_CHOICES]) + " and more" * (
            len(found) > _CHOICES
        )
        raise Invalid(f"{given!r} fits more than one id: {choices}. Give more of it.")
    return found[0]


def _task(tx: Tx, task_id: str) -> ShownTask:
    task, piece = tasks.get(tx, task_id), pieces.of(tx, task_id)
    cost = spending.of_tasks(tx, [task.id]).get(task.id)
    places = filter(None, (worktrees.get(tx, scope_id) for scope_id in piece.worktree_ids))
    return {
        "kind": "alert" if alerts.kind_of(tx, task.id) else "task",
        **inspect(tx, task),
        "priority": task.priority,
        "cost": cost.as_json() if cost else None,
        "reasons": [Reason(kind=k, text=text) for k, text in search_index.reasons(tx, task.id)],
        "piece": [task_shape(tx, each) for each in piece.tasks],
        "worktrees": [Place(path=str(w.path), branch=w.branch, state=w.state) for w in places],
        "pull_requests": pull_requests.of_worktrees(tx, piece.worktree_ids),
        "runs": [
            run_shape(run, launches.get(tx, run.id)) for run in listings.claimants(tx, task.id)
        ],
        "messages": [message_shape(each) for each in messages.about(tx, task.id)],
        "saved": events.saved_aside(tx, task.id),
    }
