"""What a person needs in order to answer an item, and the trace that an answer leaves."""

import hashlib
from typing import NamedTuple, TypedDict

from pdx.domain.text import one_line
from pdx.domain.times import stamp
from pdx.store.messaging import messages
from pdx.store.records import tasks
from pdx.store.supervision import approvals
from pdx.store.transaction import Tx
from pdx.views.overview.shapes import Wait
from pdx.web import whole

_QUESTION_TEXT = 6_000
_MOST_CLOSED = 30
_LATELY_SECONDS = 86400
_LAPSES = {"expired": "Denied, because nobody answered", "abandoned": "Not run, as its run ended"}
_PLACES = {"web": " in the browser", "cli": " at a terminal", "discord": " on Discord"}


class Reply(TypedDict):
    id: str
    text: str
    created_at: str
    read_at: str | None


class Question(TypedDict):
    body: whole.Excerpt
    replies: list[Reply]


class Closed(TypedDict):
    """An approval that waits no longer."""

    id: str
    role: str
    summary: str
    task_id: str | None
    outcome: str
    answer: str | None
    lapsed: bool
    at: str


class Questions(NamedTuple):
    # By the item's key.
    approvals: dict[str, approvals.ApprovalShape]
    escalations: dict[str, Question]
    closed: list[Closed]


def of(tx: Tx, waiting: list[Wait]) -> Questions:
    found = Questions({}, {}, _closed(tx))
    for item in waiting:
        if item["kind"] == "approval":
            found.approvals[item["key"]] = approvals.get(tx, item["id"]).as_json()
        elif item["kind"] in ("alert", "escalation"):
            body = whole.excerpt(tasks.body(tx, item["id"]), _QUESTION_TEXT)
            found.escalations[item["key"]] = {"body": body, "replies": replies(tx, item["id"])}
    return found


def reply_key(task_id: str, draft: str, text: str) -> str:
    """The same when one draft is sent again, so that it is stored once."""
    digest = hashlib.sha256(f"{draft}\n{text}".encode(errors="replace")).hexdigest()
    return f"reply:{task_id}:{digest[:32]}"


def replies(tx: Tx, task_id: str) -> list[Reply]:
    return [
        {
            "id": each.id,
            # Its first paragraph tells Pandora what it answers.
            "text": each.text.partition("\n\n")[2],
            "created_at": each.created_at,
            "read_at": each.read_at,
        }
        for each in messages.keyed(tx, f"reply:{task_id}:")
    ]


def _closed(tx: Tx) -> list[Closed]:
    """The latest first."""
    waiting = {each.id for each in approvals.pending(tx)}
    found: list[Closed] = []
    for each in approvals.recent(tx, _MOST_CLOSED + len(waiting)):
        at = each.decided_at or min(each.expires_at, tx.now)
        if each.id in waiting or at < tx.now - _LATELY_SECONDS:
            continue
        status = each.status
        if status == "pending":
            # Nothing has written its end down yet.
            status = "expired" if each.expires_at <= tx.now else "abandoned"
        answered = status.capitalize() + _PLACES.get(each.decided_by or "", "")
        found.append(
            {
                "id": each.id,
                "role": each.role,
                "summary": one_line(each.summary, 300),
                "task_id": each.task_id,
                "outcome": _LAPSES.get(status, answered),
                "answer": None if status in _LAPSES else each.answer,
                "lapsed": status in _LAPSES,
                "at": stamp(at),
            }
        )
    return sorted(found, key=lambda each: each["at"], reverse=True)
