"""The inbox. A message is delivered only when its recipient has read it."""

from dataclasses import dataclass

from pdx.domain import ids
from pdx.domain.errors import Invalid
from pdx.domain.records import Run
from pdx.domain.text import nearest
from pdx.store.records import local_work, runs, validation
from pdx.store.transaction import Tx


@dataclass(frozen=True)
class Message:
    id: str
    seq: int
    role: str
    # None means whichever run of the role reads it first.
    run_id: str | None
    # What that run held, and a retry inherits the message. With no run, it is for this task alone.
    task_id: str | None
    sender: str
    text: str
    created_at: str
    read_at: str | None
    read_by_run_id: str | None


_SELECT = (
    "SELECT id, seq, role, run_id, task_id, sender, text, created_at, read_at, read_by_run_id"
    " FROM messages"
)
_UNREAD = "state = 'unread'"
_FOR_RUN = f"""{_UNREAD} AND CASE WHEN run_id IS NULL AND task_id IS NOT NULL THEN task_id = :task
    ELSE role = :role AND (run_id IS NULL OR run_id = :run OR task_id = :task) END"""


def _of(run: Run) -> dict[str, str | None]:
    return {"role": run.agent, "run": run.id, "task": run.task_id}


def get(tx: Tx, message_id: str) -> Message | None:
    row = tx.one(f"{_SELECT} WHERE id = ?", (message_id,))
    return Message(**row) if row else None


def keyed(tx: Tx, start: str) -> list[Message]:
    """Those whose key starts so, oldest first."""
    sql = f"{_SELECT} INDEXED BY messages_key WHERE key >= ? AND key < ? ORDER BY seq"
    return [Message(**row) for row in tx.all(sql, (start, f"{start}\U0010ffff"))]


def about(tx: Tx, task_id: str) -> list[Message]:
    """What the task and its runs were told, oldest first."""
    rows = tx.all(f"{_SELECT} WHERE task_id = ? ORDER BY seq", (task_id,))
    return [Message(**row) for row in rows]


def send(
    tx: Tx,
    *,
    text: str,
    sender: str,
    role: str | None = None,
    run_id: str | None = None,
    key: str | None = None,
    task_id: str | None = None,
    is_withheld: bool | None = None,
) -> Message:
    """Store a message for a role, a run or a task. A repeated `key` returns the first message.

    `is_withheld` says whether it repeats text that a cloud model may not read.
    """
    if key and (first := tx.one(f"{_SELECT} WHERE key = ?", (key,))):
        return Message(**first)
    validation.short(tx, "key", key)
    text = text.encode(errors="replace").decode()
    if not text.strip():
        raise Invalid("The message is empty. Say something after the recipient.")
    if len(text.encode()) > tx.rules.max_body_bytes:
        raise Invalid(
            f"The message is over the limit of {tx.rules.max_body_bytes:,} bytes. "
            "Shorten it, or raise limits.body_bytes in supervisor.toml."
        )
    if run_id:
        run = runs.get(tx, run_id)
        role, task_id = run.agent, run.task_id
    readers = {name: each for name, each in tx.rules.roles.items() if each.claims}
    if role not in readers:
        raise Invalid(f"There is no role {role!r}. {nearest(role or '', list(readers))}")
    if readers[role].resident:
        if run_id:
            is_withheld = local_work.withholds_run(tx, run_id)
        # Her next session must get what this one did not read.
        run_id = task_id = None
        if sender == "person":
            # Past the day's budget, this renews the tool calls that she needs to answer.
            tx.run(
                "DELETE FROM halts WHERE run_id IN (SELECT id FROM runs WHERE agent_kind = ?)",
                (role,),
            )
    message_id = ids.new("message")
    while get(tx, message_id):
        message_id = ids.new("message")
    seq = tx.insert(
        "messages",
        id=message_id,
        role=role,
        run_id=run_id,
        task_id=task_id,
        sender=sender,
        text=text,
        key=key,
        state="unread",
        is_withheld=is_withheld,
        created_at=tx.stamp,
    )
    tx.event("message.sent", run_id=run_id, message_id=message_id, role=role, sender=sender)
    return Message(message_id, seq, role, run_id, task_id, sender, text, tx.stamp, None, None)


def count_unread(tx: Tx, run: Run) -> int:
    return int(tx.value(f"SELECT count(*) FROM messages WHERE {_FOR_RUN}", _of(run)))


def count_read(tx: Tx, run: Run) -> int:
    return int(tx.value("SELECT count(*) FROM messages WHERE read_by_run_id = ?", (run.id,)))


def newest_unread(tx: Tx, run: Run) -> int:
    """The seq of the run's newest unread message, or 0."""
    return tx.value(f"SELECT max(seq) FROM messages WHERE {_FOR_RUN}", _of(run)) or 0


def unread(tx: Tx, limit: int) -> list[Message]:
    rows = tx.all(f"{_SELECT} WHERE {_UNREAD} ORDER BY role, seq LIMIT ?", (limit,))
    return [Message(**row) for row in rows]


def read(tx: Tx, run: Run, budget: int = 20_000) -> list[Message]:
    """Acknowledge and return the oldest unread messages.

    A harness cuts long tool output short, so one call takes only what fits in `budget`
    characters, and always at least one message.
    """
    taken: list[Message] = []
    for row in tx.all(f"SELECT id FROM messages WHERE {_FOR_RUN} ORDER BY seq LIMIT 200", _of(run)):
        message = get(tx, row["id"])
        assert message
        budget -= len(message.text) + 150
        if taken and budget < 0:
            break
        acknowledge(tx, run, message)
        taken.append(message)
    return taken


def waiting_for(tx: Tx, task_id: str) -> list[Message]:
    """What the task was told while no run held it, and none has read."""
    sql = f"{_SELECT} WHERE {_UNREAD} AND run_id IS NULL AND task_id = ? ORDER BY +seq"
    return [Message(**row) for row in tx.all(sql, (task_id,))]


def acknowledge(tx: Tx, run: Run, message: Message) -> None:
    tx.run(
        "UPDATE messages SET state = 'read', read_at = ?, read_by_run_id = ? WHERE id = ?",
        (tx.stamp, run.id, message.id),
    )
    tx.event("message.read", run_id=run.id, actor_run_id=run.id, message_id=message.id)


def put_back(tx: Tx, run: Run) -> None:
    """What the box read on behalf of a run that never got to it."""
    tx.run(
        """UPDATE messages SET state = 'unread', read_at = NULL, read_by_run_id = NULL
           WHERE read_by_run_id = ?""",
        (run.id,),
    )


def unread_by_role(tx: Tx) -> dict[str, int]:
    rows = tx.all(f"SELECT role, count(*) FROM messages WHERE {_UNREAD} GROUP BY role")
    return {row[0]: row[1] for row in rows}
