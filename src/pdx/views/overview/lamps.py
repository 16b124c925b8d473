"""Did each step really run? A lamp is lit or dark only on evidence, and otherwise unobserved."""

import json
from collections.abc import Sequence
from typing import Literal

from pdx.domain.records import Task
from pdx.domain.roles import ArtifactRule
from pdx.store.graph import artifacts
from pdx.store.transaction import Tx
from pdx.views.shapes import Shape

State = Literal["lit", "dark", "unobserved"]
# A state, and the evidence for it.
Lamp = tuple[State, str]
NAMES = ("claimed", "gate", "artifacts", "check", "landed")
# A land task itself, or the land tasks of a task's worktree.
_LANDERS = """
    SELECT task_id FROM landings JOIN tasks ON id = task_id
    WHERE (task_id = :task OR landings.scope_id = :scope)
"""


def lamps(
    tx: Tx, task: Task, run: Shape | None, lands: bool, contract: Sequence[ArtifactRule]
) -> dict[str, Lamp]:
    """`run` last claimed the task. `lands` if it or its worktree has a landing."""
    found = (_claimed(task, run), _gate(run), _artifacts(tx, task, contract))
    return dict(zip(NAMES, (*found, *_landing(tx, task, lands)), strict=True))


def _claimed(task: Task, run: Shape | None) -> Lamp:
    if run:
        return "lit", f"claimed by {run['agent']}"
    if task.status == "queued" or not task.attempts:
        return "dark", "not claimed"
    return "unobserved", "the record of its claim was pruned"


def _gate(run: Shape | None) -> Lamp:
    if run is None:
        return "unobserved", "no run to watch"
    if not run["hooks"]:
        return "unobserved", "its run has no hooks, so the box cannot see its tool calls"
    if run["reported"]:
        return "lit", "its hooks reported, so its tool calls pass the gate"
    return "dark", "its hooks have not reported"


def _artifacts(tx: Tx, task: Task, contract: Sequence[ArtifactRule]) -> Lamp:
    if not any(rule.required and rule.capability == task.capability for rule in contract):
        return "unobserved", "none is required"
    if missing := artifacts.missing(tx, task, contract):
        return "dark", f"missing {', '.join(missing)}"
    return "lit", "every required artifact is there"


def _landing(tx: Tx, task: Task, lands: bool) -> tuple[Lamp, Lamp]:
    check: Lamp = ("unobserved", "no check has run")
    if not lands:
        return check, ("unobserved", "no landing is planned")
    seen = landing_events(tx, task)
    if checked := seen.get("land.checked"):
        check = ("lit", "the check passed") if checked["passed"] else ("dark", "the check failed")
    if landed := seen.get("land.landed"):
        return check, ("lit", f"on {landed['trunk']} as {landed['commit'][:12]}")
    if proposed := seen.get("land.proposed"):
        return check, ("unobserved", f"proposed in {proposed['url']}")
    if task.status == "done" and not tx.one(f"{_LANDERS} AND status != 'done'", _keys(task)):
        return check, ("unobserved", "no landing was recorded")
    return check, ("dark", "not landed")


def landing_events(tx: Tx, task: Task) -> dict[str, Shape]:
    """The last payload of each type, from the end of a task's own work until that landed."""
    rows = tx.all(
        f"""SELECT type, payload_json FROM events WHERE task_id IN ({_LANDERS})
            AND type GLOB 'land.*' AND (task_id = :task OR seq > (
                SELECT max(seq) FROM events WHERE task_id = :task AND type = 'task.completed'))
            ORDER BY seq""",
        _keys(task),
    )
    seen = {}
    for kind, payload in rows:
        seen[kind] = json.loads(payload)
        if kind == "land.landed":
            break
    return seen


def _keys(task: Task) -> dict[str, str]:
    return {"task": task.id, "scope": task.scope_id}
