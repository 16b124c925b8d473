"""What our store keeps and the original's did not, worked out from what it did keep."""

import json
from collections.abc import Mapping
from typing import Any

from pdx.domain import moves
from pdx.domain.records import SYSTEM_RUN, Origin
from pdx.domain.roles import INTAKE
from pdx.store.maintenance.original.source import json_object

_STATUS_AFTER: dict[str, str] = {
    "task.created": "queued",
    **{move.event: move.target for move in vars(moves).values() if isinstance(move, moves.Move)},
}


def origin(task: Mapping[str, Any]) -> Origin:
    if task.get("created_by_run_id") != SYSTEM_RUN:
        return "agent"
    return "intake" if task.get("capability") == INTAKE else "system"


def chain_roots(parents: Mapping[str, str]) -> dict[str, str]:
    """For each task with a parent, the task at the top of its line."""
    roots: dict[str, str] = {}
    for task_id in parents:
        line: dict[str, None] = {}
        while task_id in parents and task_id not in roots and task_id not in line:
            line[task_id] = None
            task_id = parents[task_id]
        roots.update(dict.fromkeys(line, roots.get(task_id, task_id)))
    return roots


class History:
    """Follows the events in order, and gives each task event its status and attempts."""

    def __init__(self, final: Mapping[str, tuple[str, int]]) -> None:
        self._final = final
        self._known: dict[str, tuple[str, int]] = {}
        self.created: set[str] = set()

    def payload_json(self, event: Mapping[str, Any]) -> str:
        payload = json_object(event.get("payload_json", "{}"))
        kind, task_id = str(event.get("type")), str(event.get("task_id"))
        if not kind.startswith("task.") or task_id not in self._final:
            return json.dumps(payload)
        before, attempts = self._known.get(task_id, self._final[task_id])
        status = _STATUS_AFTER.get(kind, before)
        if kind == "task.superseded" and before == "queued":
            status = "cancelled"
        if kind in ("task.created", "task.replayed"):
            attempts = 0
        elif kind == "task.claimed" and task_id in self._known:
            attempts += 1
        if kind == "task.created":
            self.created.add(task_id)
        elif kind in _STATUS_AFTER and task_id in self._known:
            payload.setdefault("previous_status", before)
        self._known[task_id] = status, attempts
        return json.dumps({"attempts": attempts, **payload, "status": status})
