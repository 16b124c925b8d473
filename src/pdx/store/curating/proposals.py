"""What the curator has proposed. Its words and files never change once it has an id."""

import json
import sqlite3
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from pdx.domain.errors import Invalid, NotFound
from pdx.store.curating.readings import Reading
from pdx.store.records import lookup
from pdx.store.transaction import Tx

State = Literal["open", "approved", "rejected"]
_HINT = "See them with: pdx proposal list --all"


@dataclass(frozen=True)
class Proposal:
    id: str
    # The reading that it came of, and its repo.
    task_id: str
    scope_id: str
    state: State
    created_at: str
    # None for memory lines.
    skill: str | None
    why: str
    # By task, what went wrong in it.
    evidence: Mapping[str, Sequence[str]]
    # The text of each file, by its path in the user dir. None if there was no such file.
    before: Mapping[str, str | None]
    after: Mapping[str, str]
    decided_at: str | None
    applied_commit: str | None
    # The person's reason for rejecting it.
    answer: str | None


def add(
    tx: Tx,
    reading: Reading,
    skill: str | None,
    why: str,
    evidence: Sequence[str],
    before: Mapping[str, str | None],
    after: Mapping[str, str],
) -> Proposal:
    proposal_id = lookup.unused_id(tx, "proposals", "proposal")
    tx.insert(
        "proposals",
        id=proposal_id,
        task_id=reading.task_id,
        scope_id=reading.scope_id,
        state="open",
        created_at=tx.stamp,
        skill=skill,
        why=why,
        evidence_json=json.dumps({each: reading.cited[each] for each in evidence}),
        before_json=json.dumps(before),
        after_json=json.dumps(after),
    )
    tx.event("proposal.made", task_id=reading.task_id, proposal_id=proposal_id)
    return get(tx, proposal_id)


def withdraw(tx: Tx, proposal: Proposal) -> None:
    tx.run("DELETE FROM proposals WHERE id = ?", (proposal.id,))
    tx.event("proposal.withdrawn", task_id=proposal.task_id, proposal_id=proposal.id)


def get(tx: Tx, proposal_id: str) -> Proposal:
    if row := tx.one("SELECT * FROM proposals WHERE id = ?", (proposal_id,)):
        return _from_row(row)
    raise NotFound(f"There is no proposal {proposal_id!r}. {_HINT}")


def resolve(tx: Tx, prefix: str) -> Proposal:
    return get(tx, lookup.resolve_id(tx, "proposals", "proposal", prefix, _HINT))


def listing(tx: Tx, decided_since: str | None = None) -> list[Proposal]:
    """The open ones, and those decided from a stored time on. Oldest first."""
    sql = "SELECT * FROM proposals WHERE state = 'open' OR decided_at >= ? ORDER BY rowid"
    return [_from_row(row) for row in tx.all(sql, (decided_since,))]


def of_repo(tx: Tx, scope_id: str) -> list[Proposal]:
    """All that it has had, the newest first."""
    sql = "SELECT * FROM proposals WHERE scope_id = ? ORDER BY rowid DESC"
    return [_from_row(row) for row in tx.all(sql, (scope_id,))]


def require_open(proposal: Proposal) -> None:
    if proposal.state != "open":
        raise Invalid(
            f"{proposal.id} has already been {proposal.state}. "
            f"See it with: pdx proposal show {proposal.id}"
        )


def decide(
    tx: Tx, proposal_id: str, state: State, commit: str | None = None, answer: str | None = None
) -> Proposal:
    require_open(proposal := get(tx, proposal_id))
    sql = "UPDATE proposals SET state = ?, decided_at = ?, applied_commit = ?, answer = ?"
    tx.run(f"{sql} WHERE id = ?", (state, tx.stamp, commit, answer, proposal.id))
    tx.event(f"proposal.{state}", task_id=proposal.task_id, proposal_id=proposal.id)
    return get(tx, proposal.id)


def _from_row(row: sqlite3.Row) -> Proposal:
    plain = {key: value for key, value in dict(row).items() if not key.endswith("_json")}
    parsed = {key: json.loads(row[f"{key}_json"]) for key in ("evidence", "before", "after")}
    return Proposal(**plain, **parsed)
