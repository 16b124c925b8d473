"""Resident roles are not launched for a task, so a message tells them of each one."""

from pdx.domain.records import GLOBAL
from pdx.domain.text import one_line
from pdx.store.messaging import messages
from pdx.store.records import tasks
from pdx.store.transaction import Tx


def due(tx: Tx, limit: int) -> list[tuple[str, str, str]]:
    """The role, key and text of each announcement that has not been sent."""
    found = []
    for role in tx.rules.roles.values():
        for capability in role.claims if role.resident else ():
            # The token is in the key, so a task that returns to the queue is announced again.
            rows = tx.all(
                """SELECT t.id, t.title, a.kind, 'ready:' || t.id || ':' || t.fencing_token AS ready
                   FROM tasks t INDEXED BY tasks_ready
                   LEFT JOIN repair_alerts a ON a.task_id = t.id
                   WHERE t.status = 'queued' AND t.blockers = 0 AND t.parked IS NULL
                   AND t.scope_id = ? AND t.capability = ?
                   AND NOT EXISTS (SELECT 1 FROM messages m WHERE m.key = ready)
                   ORDER BY t.seq LIMIT ?""",
                (GLOBAL, capability, limit),
            )
            for row in rows:
                what = (
                    f"A Repair Alert ({row['kind']})" if row["kind"] else f"A task to {capability}"
                )
                title = one_line(row["title"], 120)
                text = f"{what} is ready for you to claim: {row['id']}, titled {title!r}"
                found.append((role.name, row["ready"], text))
    return found


def send_due(tx: Tx) -> None:
    for role, key, text in due(tx, limit=200):
        messages.send(tx, role=role, sender="pdx", text=text, key=key)


def welcome_back(tx: Tx, role: str, run_id: str) -> None:
    """A new session remembers nothing, so point it at the work that an earlier one left open."""
    earlier = tx.one(
        "SELECT 1 FROM messages WHERE state = 'unread' AND role = ? AND key GLOB 'welcome:*'",
        (role,),
    )
    left_open = tasks.any_open(tx)
    served_before = tx.one(
        "SELECT 1 FROM runs WHERE agent_kind = ? AND id != ? LIMIT 1", (role, run_id)
    )
    if left_open and served_before and not earlier:
        messages.send(
            tx,
            role=role,
            sender="pdx",
            text="You have been restarted, and work is still open. Run `pithos briefing` to catch "
            "up, then claim whatever waits for you.",
            key=f"welcome:{run_id}",
        )
