"""When a task was at work in the person's own checkout, and where its HEAD stood then."""

import json
from dataclasses import dataclass

from pdx.domain.records import HELD
from pdx.store.transaction import Tx


@dataclass
class Stay:
    """One attempt. A commit is None if nobody looked, as when the run was killed."""

    began: float
    ended: float | None = None
    before: str | None = None
    after: str | None = None


def note(tx: Tx, task_id: str, commit: str) -> None:
    tx.event("checkout.seen", task_id=task_id, commit=commit)


def of(tx: Tx, task_id: str) -> list[Stay]:
    stays: list[Stay] = []
    sql = "SELECT type, at, payload_json FROM events WHERE task_id = ? ORDER BY seq"
    for kind, at, text in tx.all(sql, (task_id,)):
        said = json.loads(text)
        if kind == "task.claimed":
            stays.append(Stay(at))
        elif not stays:
            continue
        elif kind == "checkout.seen" and stays[-1].ended is None:
            stays[-1].before = stays[-1].before or said["commit"]
        elif kind == "checkout.seen":
            stays[-1].after = said["commit"]
        elif said.get("previous_status") in HELD and said.get("status") not in HELD:
            stays[-1].ended = at
    return stays
