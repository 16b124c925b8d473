"""Requests for a person's approval of one tool call."""

import sqlite3
from dataclasses import asdict, dataclass, fields
from typing import Literal, TypedDict

from pdx.domain.errors import Invalid, NotFound
from pdx.domain.records import Run
from pdx.domain.text import one_line
from pdx.domain.times import stamp
from pdx.store.messaging import messages
from pdx.store.records import lookup
from pdx.store.transaction import Tx

# "expired" had no answer in time, and "abandoned" lost its caller first. Both mean no.
Status = Literal["pending", "approved", "denied", "expired", "abandoned"]
_HINT = "See what waits with: pdx approvals"
_UNANSWERED = """
    r.status = 'live' AS run_lives FROM approvals a JOIN runs r ON r.id = a.run_id
    WHERE a.status = 'pending'
"""
_REACH = "coalesce(s.parent_repo_path, s.canonical_path, s.id)"
_OPEN = f"SELECT a.*, {_UNANSWERED} ORDER BY a.rowid"


class ApprovalShape(TypedDict):
    tool: str
    summary: str
    detail: str
    cwd: str
    rule: str
    reason: str
    id: str
    run_id: str
    task_id: str | None
    role: str
    scope_id: str
    status: Status
    standing: bool
    answer: str | None
    decided_by: str | None
    requested_at: str
    expires_at: str
    decided_at: str | None


@dataclass(frozen=True)
class Ask:
    tool: str
    summary: str
    # The exact command or diff.
    detail: str
    cwd: str
    rule: str
    reason: str
    # Equal for the same call in the same place of any checkout.
    fingerprint: str


@dataclass(frozen=True)
class Approval(Ask):
    id: str
    run_id: str
    task_id: str | None
    role: str
    scope_id: str
    status: Status
    # Whether it also approves the same call in this repo and its worktrees from now on.
    standing: bool
    answer: str | None
    decided_by: str | None
    requested_at: float
    expires_at: float
    decided_at: float | None

    def as_json(self) -> ApprovalShape:
        return {
            "tool": self.tool,
            "summary": self.summary,
            "detail": self.detail,
            "cwd": self.cwd,
            "rule": self.rule,
            "reason": self.reason,
            "id": self.id,
            "run_id": self.run_id,
            "task_id": self.task_id,
            "role": self.role,
            "scope_id": self.scope_id,
            "status": self.status,
            "standing": self.standing,
            "answer": self.answer,
            "decided_by": self.decided_by,
            "requested_at": stamp(self.requested_at),
            "expires_at": stamp(self.expires_at),
            "decided_at": stamp(self.decided_at) if self.decided_at else None,
        }


def _from_row(row: sqlite3.Row) -> Approval:
    values = {field.name: row[field.name] for field in fields(Approval)}
    return Approval(**{**values, "standing": bool(row["standing"])})


def _storable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()


def get(tx: Tx, approval_id: str) -> Approval:
    row = tx.one("SELECT * FROM approvals WHERE id = ?", (approval_id,))
    if row is None:
        raise NotFound(f"There is no approval {approval_id!r}. {_HINT}")
    return _from_row(row)


def resolve(tx: Tx, prefix: str) -> Approval:
    """By any unique prefix. Among old requests with the same prefix, the one that waits wins."""
    prefix = _storable(prefix)
    starts = (prefix, f"approval_{prefix}") if not "approval_".startswith(prefix) else ()
    waiting = [each for each in pending(tx) if each.id.startswith(starts)]
    if len(waiting) == 1:
        return waiting[0]
    return get(tx, lookup.resolve_id(tx, "approvals", "approval", prefix, _HINT))


def pending(tx: Tx) -> list[Approval]:
    """What a person can still answer, oldest first."""
    return [_from_row(row) for row in tx.all(_OPEN) if not _lapse(tx, row)]


def asking(tx: Tx) -> frozenset[str]:
    """The runs that wait for an answer."""
    rows = tx.all(f"SELECT a.run_id, a.expires_at, {_UNANSWERED}")
    return frozenset(row["run_id"] for row in rows if not _lapse(tx, row))


def is_pending(tx: Tx, approval_id: str) -> bool:
    row = tx.one(f"SELECT a.expires_at, {_UNANSWERED} AND a.id = ?", (approval_id,))
    return row is not None and not _lapse(tx, row)


def recent(tx: Tx, limit: int) -> list[Approval]:
    rows = tx.all("SELECT * FROM approvals ORDER BY rowid DESC LIMIT ?", (limit,))
    return [_from_row(row) for row in rows]


def standing(tx: Tx) -> list[Approval]:
    rows = tx.all("SELECT * FROM approvals WHERE standing = 1 ORDER BY decided_at")
    return [_from_row(row) for row in rows]


def unanswered(tx: Tx, since: float) -> list[Approval]:
    """Those that nobody answered in time, oldest first."""
    rows = tx.all(
        """SELECT * FROM approvals WHERE status IN ('expired', 'pending')
           AND coalesce(decided_at, expires_at) BETWEEN ? AND ? ORDER BY rowid""",
        (since, tx.now),
    )
    return [_from_row(row) for row in rows]


def reach(tx: Tx, scope_id: str) -> str:
    """Where a standing approval holds: a repo with all its worktrees, or else the one scope."""
    return str(tx.value(f"SELECT {_REACH} FROM scopes s WHERE id = ?", (scope_id,)))


def sameness(tx: Tx, approval: Approval) -> tuple[str, str]:
    """Equal for the requests that one standing approval would answer."""
    return reach(tx, approval.scope_id), approval.fingerprint


def standing_for(tx: Tx, scope_id: str, fingerprint: str, older: str = "") -> str | None:
    """`older` is the fingerprint that an earlier version gave the same call."""
    found: str | None = tx.value(
        f"""SELECT a.id FROM approvals a JOIN scopes s ON s.id = a.scope_id
            WHERE standing = 1 AND fingerprint IN (?, ?) AND {_REACH} = ?""",
        (fingerprint, older, reach(tx, scope_id)),
    )
    return found


def latest_of(tx: Tx, run_id: str, fingerprint: str) -> Approval | None:
    sql = "SELECT * FROM approvals WHERE run_id = ? AND fingerprint = ? ORDER BY rowid DESC LIMIT 1"
    row = tx.one(sql, (run_id, fingerprint))
    return _from_row(row) if row else None


def request(tx: Tx, run: Run, ask: Ask, seconds: float) -> Approval:
    settle_lapsed(tx)
    approval_id = lookup.unused_id(tx, "approvals", "approval")
    tx.insert(
        "approvals",
        **{name: _storable(text) for name, text in asdict(ask).items()},
        id=approval_id,
        run_id=run.id,
        task_id=run.task_id,
        role=run.agent,
        scope_id=run.scope_id,
        status="pending",
        standing=0,
        requested_at=tx.now,
        expires_at=tx.now + seconds,
    )
    return _announce(tx, "approval.requested", approval_id)


def decide(
    tx: Tx, prefix: str, *, approve: bool, always: bool = False, reason: str = "", by: str = "cli"
) -> Approval:
    """A person's answer. `by` says where it was given, such as "cli", "web" or "discord"."""
    approval = resolve(tx, prefix)
    if not is_pending(tx, approval.id):
        why = "lapsed" if approval.status == "pending" else approval.status
        raise Invalid(f"{approval.id} no longer waits for an answer: it is {why}. {_HINT}")
    repeats = standing_for(tx, approval.scope_id, approval.fingerprint) is not None
    status: Status = "approved" if approve else "denied"
    decided = close(tx, approval.id, status, reason, by, approve and always and not repeats)
    for other in alike(tx, approval) if approve and always else ():
        close(tx, other.id, "approved", "", by)
    if approve and reason.strip():
        # A harness shows its model the reason for a denial, and none for a call that runs.
        said = f"I approved {one_line(approval.summary, 200)!r}, and add:\n\n{reason}"
        messages.send(tx, run_id=approval.run_id, sender="person", text=said)
    return decided


def alike(tx: Tx, approval: Approval) -> list[Approval]:
    """The other requests for the same call that wait in the same repo."""
    same = sameness(tx, approval)
    return [each for each in pending(tx) if each.id != approval.id and sameness(tx, each) == same]


def close(
    tx: Tx, approval_id: str, status: Status, answer: str, by: str = "pdx", always: bool = False
) -> Approval:
    """The first answer stands."""
    changed = tx.run(
        """UPDATE approvals SET status = ?, answer = ?, decided_by = ?, decided_at = ?, standing = ?
           WHERE id = ? AND status = 'pending'""",
        (status, _storable(answer) or None, by, tx.now, always, approval_id),
    )
    return _announce(tx, f"approval.{status}", approval_id) if changed else get(tx, approval_id)


def settle_lapsed(tx: Tx) -> None:
    """Close each request whose run has ended. Its time is kept by the call that waits for it."""
    for row in tx.all(_OPEN):
        if not row["run_lives"] and (lapse := _lapse(tx, row)):
            close(tx, row["id"], *lapse)


def set_time_left(tx: Tx, approval_id: str, seconds: float) -> None:
    sql = "UPDATE approvals SET expires_at = ? WHERE id = ? AND status = 'pending'"
    tx.run(sql, (tx.now + seconds, approval_id))


def revoke(tx: Tx, prefix: str) -> Approval:
    approval = get(tx, lookup.resolve_id(tx, "approvals", "approval", _storable(prefix), _HINT))
    if not approval.standing:
        raise Invalid(
            f"{approval.id} is not a standing approval. See those with: pdx approvals --standing"
        )
    tx.run("UPDATE approvals SET standing = 0 WHERE id = ?", (approval.id,))
    return _announce(tx, "approval.revoked", approval.id)


def _lapse(tx: Tx, row: sqlite3.Row) -> tuple[Status, str] | None:
    if not row["run_lives"]:
        return "abandoned", "The run ended before anyone answered."
    return ("expired", "Nobody answered in time.") if row["expires_at"] <= tx.now else None


def _announce(tx: Tx, event: str, approval_id: str) -> Approval:
    approval = get(tx, approval_id)
    told = ("role", "scope_id", "tool", "cwd", "rule", "reason", "status", "standing", "answer")
    tx.event(
        event,
        task_id=approval.task_id,
        run_id=approval.run_id,
        approval_id=approval.id,
        summary=one_line(approval.summary, 500),
        expires_at=approval.expires_at,
        decided_by=approval.decided_by,
        **{name: getattr(approval, name) for name in told},
    )
    return approval
