"""What Pandora should know as a turn starts: what has finished, and where work can go."""

import json
from pathlib import Path
from typing import NotRequired, TypedDict

from pdx.domain.roles import ESCALATE, PANDORA, READING
from pdx.domain.text import one_line
from pdx.store.reports import background
from pdx.store.reports.landings import UNCHECKED
from pdx.store.transaction import Tx

_REPOS = 30


class Finished(TypedDict):
    id: str
    title: str
    at: str
    landed: NotRequired[str]
    proposed: NotRequired[str]
    checked: NotRequired[bool]
    summary: NotRequired[str]


def finished(tx: Tx, since: str, most: int) -> list[Finished]:
    """Newest first: each landing, and each other task that ended a line of work."""
    rows = tx.all(
        f"""SELECT id, title, capability, completed_at, result_json, {UNCHECKED} AS unchecked
            FROM tasks t INDEXED BY tasks_completed
            WHERE completed_at >= ? AND status = 'done' AND capability != ?
            AND (capability = 'land' OR NOT (
                EXISTS (SELECT 1 FROM task_edges WHERE target_task_id = t.id AND kind = 'after')
                OR EXISTS (SELECT 1 FROM landings WHERE scope_id = t.scope_id)))
            ORDER BY completed_at DESC, seq DESC LIMIT ?""",
        (since, ESCALATE, most),
    )
    found = []
    for row in rows:
        told = Finished(id=row["id"], title=one_line(row["title"], 160), at=row["completed_at"])
        result = json.loads(row["result_json"]) if row["unchecked"] is not None else {}
        if commit := result.get("commit"):
            if result.get("landed"):
                told["landed"] = commit[:10]
            else:
                told["proposed"] = result.get("url") or result.get("branch", "")
            told["checked"] = not row["unchecked"]
        elif said := background.summary(tx, row["id"]):
            told["summary"] = said
        found.append(told)
    return found


def own_roles(tx: Tx) -> dict[str, str]:
    """What each capability of the person's own is for. Her prompt has only those of her launch."""
    added = set(tx.rules.roles[PANDORA].enqueues) - {*READING, ESCALATE, "execute", "land"}
    return {each: tx.rules.claimants(each)[0].description for each in sorted(added)}


def repos(tx: Tx, user_dir: Path) -> list[str]:
    """The newest that the box knows. The user dir is a scope too, but no repo of the person's."""
    sql = """SELECT canonical_path FROM scopes WHERE kind = 'repo' AND archived_at IS NULL
             ORDER BY rowid DESC LIMIT ?"""
    return sorted(row[0] for row in tx.all(sql, (_REPOS,)) if row[0] != str(user_dir.resolve()))
