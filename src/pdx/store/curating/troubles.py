"""What has been done in a repo, and what went wrong there."""

import json
from dataclasses import dataclass

from pdx.domain.roles import ESCALATE, READING
from pdx.store.graph import artifacts
from pdx.store.landing import verifications
from pdx.store.records import tasks
from pdx.store.transaction import Tx

_REPO = "coalesce(s.parent_repo_path, s.canonical_path)"
_IN_A_REPO = f"scopes s ON s.id = t.scope_id AND {_REPO} = :repo"
_NOT_HERS = "t.id NOT IN (SELECT task_id FROM readings)"
_NO_WORK = json.dumps(sorted({*READING, ESCALATE, "land"}))
_KINDS = {
    "land.checked": "failed check",
    "land.sent_back": "sent back",
    "verify.rejected": "rejected by Doubt",
    "task.artifact_rejected": "rejected artifact",
    "task.failed": "failed task",
    "gate.denied": "denied by the gate",
    "approval.denied": "denied by the person",
}
# A log says why it failed at its end.
_LOG_CHARACTERS = 1200


@dataclass(frozen=True)
class Trouble:
    # Of its event.
    seq: int
    task_id: str
    type: str
    payload: dict[str, str]

    @property
    def kind(self) -> str:
        return _KINDS[self.type]


def repos_at_work(tx: Tx, since: str) -> list[str]:
    sql = f"""SELECT DISTINCT {_REPO} FROM tasks t INDEXED BY tasks_completed
              JOIN scopes s ON s.id = t.scope_id WHERE completed_at >= ? AND s.kind != 'global'"""
    return sorted(row[0] for row in tx.all(sql, (since,)))


def work_ended(tx: Tx, repo: str, after: str, reading_id: str | None) -> int:
    """How many tasks that make changes have ended there. The box's own mends do not count.

    A stored time is only to the second, so within that one it goes by the order of the tasks.
    """
    sql = f"""SELECT count(*) FROM tasks t INDEXED BY tasks_completed JOIN {_IN_A_REPO}
              WHERE completed_at >= :after AND status != 'cancelled' AND origin != 'system'
              AND (completed_at > :after OR seq > (SELECT seq FROM tasks WHERE id = :reading))
              AND capability NOT IN (SELECT value FROM json_each(:no_work))"""
    given = {"repo": repo, "after": after, "reading": reading_id, "no_work": _NO_WORK}
    return int(tx.value(sql, given))


def last_stirred(tx: Tx, repo: str, within: float) -> float | None:
    """When anything last happened to a task there, if that was less than so many seconds ago."""
    sql = f"""SELECT e.at FROM events e CROSS JOIN tasks t ON t.id = e.task_id
              CROSS JOIN {_IN_A_REPO} WHERE e.at > :start AND e.at <= :now AND {_NOT_HERS}
              ORDER BY e.at DESC LIMIT 1"""
    found: float | None = tx.value(sql, {"repo": repo, "start": tx.now - within, "now": tx.now})
    return found


def since(tx: Tx, repo: str, after_seq: int, not_before: float, most: int) -> list[Trouble]:
    """The newest first."""
    first = tx.value("SELECT min(+seq) FROM events WHERE at >= ?", (not_before,))
    rows = tx.all(
        f"""SELECT e.seq, e.task_id, e.type, e.payload_json
            FROM events e CROSS JOIN tasks t ON t.id = e.task_id CROSS JOIN {_IN_A_REPO}
            WHERE e.seq > :after AND e.type IN (SELECT value FROM json_each(:types))
            AND json_extract(e.payload_json, '$.passed') IS NOT 1 AND {_NOT_HERS}
            ORDER BY e.seq DESC LIMIT :most""",
        {
            "repo": repo,
            "after": max(after_seq, (first or 0) - 1),
            "types": json.dumps(list(_KINDS)),
            "most": most if first else 0,
        },
    )
    return [Trouble(seq, task_id, type, json.loads(said)) for seq, task_id, type, said in rows]


def words(tx: Tx, trouble: Trouble) -> str:
    """What it left behind."""
    said = trouble.payload
    match trouble.type:
        case "land.checked":
            return _check_output(tx, trouble)
        case "land.sent_back":
            return tasks.body(tx, said["mend_task_id"])
        case "verify.rejected":
            rejected = verifications.get(tx, trouble.task_id)
            return verifications.findings(tx, rejected) if rejected else ""
        case "task.artifact_rejected":
            artifact = artifacts.get(tx, said["artifact_id"])
            return f"{artifact.kind}, {artifact.title}: {artifact.rejection_reason}"
        case "gate.denied" | "approval.denied":
            call = f"{said.get('role')} called {said.get('tool')}: {said.get('summary')}"
            return "\n".join(filter(None, (call, said.get("reason"), said.get("answer"))))
    return said.get("reason", "")


def only_follows(tx: Tx, trouble: Trouble) -> bool:
    """Whether it is just what Hope did about a failed check, which is told by itself."""
    if trouble.type == "land.sent_back":
        if tasks.get(tx, trouble.payload["mend_task_id"]).origin != "system":
            return False
    elif trouble.type != "task.failed":
        return False
    sql = """SELECT json_extract(payload_json, '$.passed') FROM events
             WHERE task_id = ? AND seq < ? AND type IN ('land.checked', 'task.claimed')
             ORDER BY seq DESC LIMIT 1"""
    return bool(tx.value(sql, (trouble.task_id, trouble.seq)) == 0)


def _check_output(tx: Tx, failed: Trouble) -> str:
    found = tx.one(
        f"""SELECT a.id, a.title, substr(a.body, -{4 * _LOG_CHARACTERS}) FROM events e
            JOIN artifacts a ON a.id = json_extract(e.payload_json, '$.artifact_id')
            WHERE e.task_id = ? AND e.seq < ? AND a.kind = 'check_output'
            ORDER BY e.seq DESC LIMIT 1""",
        (failed.task_id, failed.seq),
    )
    if found is None:
        return ""
    # Masked first, since a secret that is cut in two would no longer be known.
    if len(log := tx.mask.text(found[2]).strip()) > _LOG_CHARACTERS:
        end = log[-_LOG_CHARACTERS:]
        log = "…\n" + (end.partition("\n")[2] or end)
    return f"{found[0]}: {found[1]}\n{log}"
