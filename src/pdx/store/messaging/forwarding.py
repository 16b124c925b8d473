"""Messages that would be lost with a run: those it never read, and those it read and dropped."""

import json
from typing import TypedDict

from pdx.domain.records import Run
from pdx.domain.roles import PANDORA
from pdx.store.messaging import messages
from pdx.store.messaging.messages import Message
from pdx.store.records import local_work
from pdx.store.transaction import Tx

_OPEN = "status IN ('queued', 'claimed', 'running')"
_AGAIN = "again:"
# A harness cuts long tool output short.
_RETOLD_CHARACTERS = 12_000


class Heard(TypedDict):
    sender: str
    text: str
    created_at: str


def stranded(tx: Tx) -> list[Message]:
    """Unread messages that no run is going to read."""
    # Its run has ended, and its task will not run again.
    rows = tx.all(
        f"""SELECT id FROM messages m WHERE state = 'unread'
            AND (SELECT status FROM runs WHERE id = m.run_id) != 'live'
            AND NOT EXISTS (SELECT 1 FROM tasks WHERE id = m.task_id AND {_OPEN})"""
    )
    # Told to a task before it started, which then ended with no run having read it.
    rows += tx.all(
        """SELECT id FROM messages m WHERE state = 'unread' AND run_id IS NULL
           AND (SELECT status FROM tasks WHERE id = m.task_id) IN ('done', 'cancelled')"""
    )
    # For a role with nothing to do, from an agent that is no longer there to follow it up.
    # A person's message waits for the role's next run, as `pdx tell` has told them.
    rows += [
        row
        for row in tx.all(
            """SELECT id, role FROM messages m WHERE state = 'unread' AND run_id IS NULL
               AND task_id IS NULL AND sender NOT IN ('person', 'pdx') AND NOT EXISTS
               (SELECT 1 FROM runs WHERE status = 'live' AND instr(m.sender, '(' || id || ')'))"""
        )
        if not has_reader(tx, row["role"])
    ]
    return [message for row in rows if (message := messages.get(tx, row["id"]))]


def has_reader(tx: Tx, role_name: str) -> bool:
    """Whether a run of the role is live, or has work to be launched for."""
    role = tx.rules.roles.get(role_name)
    if role is None:
        return False
    live = "SELECT 1 FROM runs WHERE status = 'live' AND agent_kind = ?"
    work = "SELECT 1 FROM tasks WHERE status = 'queued' AND capability = ?"
    return bool(
        role.resident or tx.one(live, (role.name,)) or any(tx.one(work, (c,)) for c in role.claims)
    )


def forward(tx: Tx) -> None:
    """Give Pandora each stranded message."""
    for message in stranded(tx):
        tx.run("UPDATE messages SET state = 'forwarded' WHERE id = ?", (message.id,))
        tx.event("message.forwarded", run_id=message.run_id, message_id=message.id)
        fate = f"{message.role} has no run and no work, so nobody has read"
        if message.run_id:
            fate = f"{message.run_id} ({message.role}) ended before it read"
        elif message.task_id:
            fate = f"{message.task_id} ended before any run read"
        preface = f"{fate} this message from {message.sender}. Tell the person."
        _pass_on(tx, message.id, preface, role=PANDORA, sender="pdx")


def follow_replacement(tx: Tx, old_id: str, new_id: str) -> None:
    sql = (
        "UPDATE messages SET task_id = ? WHERE state = 'unread' AND run_id IS NULL AND task_id = ?"
    )
    tx.run(sql, (new_id, old_id))


def withdraw(tx: Tx, task_id: str) -> None:
    """Nobody wants the task, so nobody need hear what it was told."""
    for row in tx.all("SELECT id FROM messages WHERE state = 'unread' AND task_id = ?", (task_id,)):
        tx.run("UPDATE messages SET state = 'withdrawn' WHERE id = ?", (row["id"],))
        tx.event("message.withdrawn", task_id=task_id, message_id=row["id"])


def repeat_unfinished_turn(tx: Tx, run: Run) -> None:
    """A resident's session ended mid-turn, so her next one gets what that turn had read.

    Only once, in case it is the message that ends her. Nudges are left out: the box renews those.
    """
    since_idle = tx.all(
        """SELECT payload_json FROM events WHERE run_id = :run AND type = 'message.read' AND seq >
           (SELECT coalesce(max(seq), 0) FROM events WHERE run_id = :run AND type = 'run.activity'
            AND json_extract(payload_json, '$.activity') = 'idle') ORDER BY seq""",
        {"run": run.id},
    )
    for event in since_idle:
        message_id = json.loads(event["payload_json"])["message_id"]
        row = tx.one("SELECT sender, key FROM messages WHERE id = ?", (message_id,))
        if row and not (row["key"] or "").startswith((_AGAIN, "ready:", "welcome:", "carry-on:")):
            preface = (
                "(Your last session read this and ended in the middle of its turn. "
                "Check what was done about it before you act.)"
            )
            key = f"{_AGAIN}{message_id}"
            _pass_on(tx, message_id, preface, role=run.agent, sender=row["sender"], key=key)


def read_by_earlier_attempts(tx: Tx, task_id: str) -> list[Heard]:
    """What people and agents told the task's earlier runs: the newest that fit, oldest first."""
    rows = tx.all(
        """SELECT sender, text, created_at FROM messages WHERE sender != 'pdx'
           AND coalesce(task_id, :task) = :task AND read_by_run_id IN (SELECT run_id FROM events
               WHERE task_id = :task AND type IN ('task.claimed', 'task.handed_over'))
           AND role NOT IN (SELECT value FROM json_each(:residents)) ORDER BY seq DESC""",
        {
            "task": task_id,
            "residents": json.dumps([r.name for r in tx.rules.roles.values() if r.resident]),
        },
    )
    told: list[Heard] = []
    room = _RETOLD_CHARACTERS
    for row in rows:
        if room <= 0:
            break
        text = row["text"] if len(row["text"]) <= room else f"{row['text'][:room]} [cut short]"
        told.insert(0, {"sender": row["sender"], "text": text, "created_at": row["created_at"]})
        room -= len(text) + 100
    return told


def _pass_on(
    tx: Tx, message_id: str, preface: str, *, role: str, sender: str, key: str | None = None
) -> None:
    # The text was within the size limit once. With its preface it might be refused.
    is_withheld = local_work.withholds_message(tx, message_id)
    copy = messages.send(tx, role=role, sender=sender, text=".", key=key, is_withheld=is_withheld)
    with tx.unscreened():
        text = tx.value("SELECT text FROM messages WHERE id = ?", (message_id,))
    tx.run("UPDATE messages SET text = ? WHERE id = ?", (f"{preface}\n\n{text}", copy.id))
