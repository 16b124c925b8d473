"""The event log as a story: each event with its task and its agent."""

import json
from typing import NamedTuple

from pdx.domain.records import Origin
from pdx.store.transaction import Tx

_TELLING = "type NOT IN ('task.heartbeat', 'run.heartbeat', 'run.spent', 'events.pruned')"
_STEP = f"SELECT at FROM events INDEXED BY events_at WHERE {_TELLING}"


class Happening(NamedTuple):
    seq: int
    type: str
    at: float
    created_at: str
    task_id: str | None
    title: str | None
    agent: str | None
    payload: dict[str, object]


class Deed(NamedTuple):
    """An event of a task, and the role that brought it about."""

    seq: int
    type: str
    title: str
    capability: str
    origin: Origin
    agent: str | None
    payload: dict[str, object]


def extent(tx: Tx) -> tuple[float | None, float | None]:
    """The times of the first event and the last."""
    return tx.value("SELECT min(at) FROM events"), tx.value("SELECT max(at) FROM events")


def leading_up_to(tx: Tx, moment: float, most: int) -> list[Happening]:
    """The latest first, without heartbeats and the like."""
    rows = tx.all(
        f"""SELECT e.seq, e.type, e.at, e.created_at, e.task_id, t.title, r.agent_kind,
                e.payload_json FROM events e INDEXED BY events_at
            LEFT JOIN tasks t ON t.id = e.task_id
            LEFT JOIN runs r ON r.id = coalesce(e.run_id, e.actor_run_id)
            WHERE e.at <= ? AND e.{_TELLING} ORDER BY e.at DESC, e.seq DESC LIMIT ?""",
        (moment, most),
    )
    return [Happening._make([*columns, json.loads(payload)]) for *columns, payload in rows]


def change_before(tx: Tx, moment: float) -> float | None:
    """The events of one change share a time."""
    at: float | None = tx.value(f"{_STEP} AND at < ? ORDER BY at DESC LIMIT 1", (moment,))
    return at


def change_after(tx: Tx, moment: float) -> float | None:
    at: float | None = tx.value(f"{_STEP} AND at > ? ORDER BY at LIMIT 1", (moment,))
    return at


def deeds_after(tx: Tx, seq: int) -> list[Deed]:
    """Oldest first."""
    rows = tx.all(
        """SELECT e.seq, e.type, t.title, t.capability, t.origin, r.agent_kind, e.payload_json
           FROM events e JOIN tasks t ON t.id = e.task_id
           LEFT JOIN runs r ON r.id = coalesce(e.actor_run_id, e.run_id)
           WHERE e.seq > ? ORDER BY e.seq""",
        (seq,),
    )
    return [Deed._make([*columns, json.loads(payload)]) for *columns, payload in rows]
