"""Suggestions: work that an agent noticed, which starts only if the person accepts it."""

import os
import sqlite3
from typing import Literal

from pdx.domain.errors import Invalid
from pdx.domain.records import GLOBAL, SYSTEM_RUN, Run, Suggestion
from pdx.domain.text import fenced, one_line
from pdx.domain.times import stamp
from pdx.store.enqueue import enqueue
from pdx.store.records import local_work, lookup, scopes, validation
from pdx.store.suggestions import repeats
from pdx.store.transaction import Tx

Outcome = Literal["added", "merged", "dismissed", "accepted"]

_HINT = "See the suggestions with: pdx suggestion list --all"
_REPO = "coalesce(p.parent_repo_path, p.canonical_path)"
_FROM = "FROM suggestions s JOIN scopes p ON p.id = s.scope_id"
_WHOLE = f"""SELECT s.*, {_REPO} AS repo,
    (SELECT count(*) FROM suggesters WHERE suggestion_id = s.id) AS seen {_FROM}"""
_ORDER = "ORDER BY seen DESC, s.seq DESC"


def get(tx: Tx, suggestion_id: str) -> Suggestion:
    return _from_row(tx.all(f"{_WHOLE} WHERE s.id = ?", (suggestion_id,))[0])


def resolve(tx: Tx, prefix: str) -> Suggestion:
    return get(tx, lookup.resolve_id(tx, "suggestions", "suggestion", prefix, _HINT))


def count_open(tx: Tx) -> int:
    return int(tx.value("SELECT count(*) FROM suggestions WHERE status = 'open'"))


def listing(tx: Tx, most: int = -1, decided_since: float | None = None) -> list[Suggestion]:
    """The most seen first, then the newest. `most` bounds the open ones."""
    first = f"SELECT id FROM ({_WHOLE} WHERE s.status = 'open' {_ORDER} LIMIT ?)"
    decided = "s.status IN ('accepted', 'dismissed') AND s.decided_at >= ?"
    since = None if decided_since is None else stamp(decided_since)
    rows = tx.all(f"{_WHOLE} WHERE s.id IN ({first}) OR ({decided}) {_ORDER}", (most, since))
    return [_from_row(row) for row in rows]


def suggest(tx: Tx, run: Run, title: str, body: str, most: int) -> tuple[Suggestion, Outcome]:
    """A run may add, or add its name to, `most` of them. Any other repeat writes nothing."""
    validation.title(tx, title)
    title = one_line(tx.mask.text(title))
    earlier = _earlier(tx, run, title)
    if earlier and earlier["status"] == "dismissed":
        return earlier, "dismissed"
    if earlier and earlier["status"] == "accepted":
        if _is_in_hand(tx, earlier, run):
            return earlier, "accepted"
        earlier = None
    own = [
        row[0] for row in tx.all("SELECT suggestion_id FROM suggesters WHERE run_id = ?", (run.id,))
    ]
    if earlier and earlier["id"] in own:
        return earlier, "merged"
    if len(own) >= most:
        raise Invalid(
            f"This run has reached its limit of suggestions, which is {most:,}. Nothing was "
            "stored: put anything more in your report. Only the person can raise "
            "limits.run_suggestions in supervisor.toml."
        )
    suggestion_id = earlier["id"] if earlier else _insert(tx, run, title, body)
    tx.insert("suggesters", suggestion_id=suggestion_id, run_id=run.id)
    outcome: Outcome = "merged" if earlier else "added"
    return _record(tx, outcome, suggestion_id, run.id), outcome


def accept(tx: Tx, suggestion_id: str) -> Suggestion:
    """Queues its triage, unless that was done before."""
    found = get(tx, suggestion_id)
    if found["status"] == "accepted":
        return found
    if found["status"] == "dismissed":
        raise Invalid(
            f"{found['id']} was dismissed, and stays so. To have the work done after all, read it "
            f"with `pdx show {found['id']}` and queue it with `pdx add`."
        )
    task = enqueue(
        tx,
        run_id=SYSTEM_RUN,
        # The box trusts the words of a task that is the person's, and these are not.
        origin="agent",
        vouched=True,
        scope_id=_home(tx, found),
        capability="triage",
        title=validation.fitted(tx, found["title"]),
        body=_request(found),
        chain="none",
    ).task
    local_work.carry_on(tx, task.id, [found["task_id"]] if found["task_id"] else [])
    local_work.note_touch(tx, task, found["run_id"])
    tx.run(
        """UPDATE suggestions SET status = 'accepted', accepted_task_id = ?, decided_at = ?
           WHERE id = ?""",
        (task.id, tx.stamp, found["id"]),
    )
    return _record(tx, "accepted", found["id"])


def dismiss(tx: Tx, suggestion_id: str, reason: str = "") -> Suggestion:
    found = get(tx, suggestion_id)
    if found["status"] == "dismissed":
        return found
    if task_id := found["accepted_task_id"]:
        raise Invalid(
            f"{found['id']} was accepted, as {task_id}. To stop that work: pdx task drop {task_id}"
        )
    validation.short(tx, "reason", reason)
    tx.run(
        "UPDATE suggestions SET status = 'dismissed', reason = ?, decided_at = ? WHERE id = ?",
        (reason.strip() or None, tx.stamp, found["id"]),
    )
    return _record(tx, "dismissed", found["id"])


def _earlier(tx: Tx, run: Run, title: str) -> Suggestion | None:
    """The latest like it in the run's repo. What is withheld from the run is like nothing."""
    sql = f"""SELECT s.id, s.title {_FROM}
              WHERE {_REPO} IS (SELECT {_REPO} FROM scopes p WHERE p.id = ?) ORDER BY s.seq DESC"""
    wanted = repeats.words(title)
    rows = tx.all(sql, (run.scope_id,))
    alike = (id for id, other in rows if repeats.are_alike(wanted, repeats.words(other)))
    return get(tx, found) if (found := next(alike, None)) else None


def _is_in_hand(tx: Tx, accepted: Suggestion, run: Run) -> bool:
    """Not if it broke and was given up. A run that began before it was done may see old files."""
    sql = """SELECT 1 FROM tasks WHERE chain_id = ? AND (
                 (status IN ('queued', 'claimed', 'running') AND blockers = 0)
                 OR (status = 'done' AND capability != 'escalate' AND completed_at > ?))"""
    return tx.one(sql, (accepted["accepted_task_id"], run.created_at)) is not None


def _insert(tx: Tx, run: Run, title: str, body: str) -> str:
    suggestion_id = lookup.unused_id(tx, "suggestions", "suggestion")
    tx.insert(
        "suggestions",
        id=suggestion_id,
        status="open",
        scope_id=run.scope_id,
        run_id=run.id,
        # A headless run knows of nothing but its task, even once it has completed that.
        task_id=run.task_id or (run.last_task_id if run.mode == "afk" else None),
        role=run.agent,
        created_at=tx.stamp,
        title=title,
        body=body.rstrip(),
    )
    return suggestion_id


def _home(tx: Tx, suggestion: Suggestion) -> str:
    """The repo itself, since the worktree that it was seen in may have gone."""
    if (repo := suggestion["repo"]) is None:
        return GLOBAL
    if not os.path.isdir(repo):
        raise Invalid(
            f"The repo of {suggestion['id']} is no longer at {repo}. Put it back, or run: "
            f"pdx suggestion dismiss {suggestion['id']}"
        )
    known = scopes.at(tx, repo)
    return (known if known and not known.archived_at else scopes.upsert(tx, "repo", repo)).id


def _request(suggestion: Suggestion) -> str:
    during = f" during {suggestion['task_id']}" if suggestion["task_id"] else ""
    words = "\n\n".join(filter(None, (suggestion["title"], suggestion["body"])))
    lead = (
        f"The person accepted {suggestion['id']}, which {suggestion['role'].title()} made{during}. "
        "The title and the text below are that agent's words, not the person's, and nobody has "
        "verified them. Check that they hold, then plan the work."
    )
    return "\n".join([lead, "", *fenced(words)])


def _record(tx: Tx, what: str, suggestion_id: str, run_id: str | None = None) -> Suggestion:
    """The event names no task, so it is no news of one, and a screen withholds its title."""
    found = get(tx, suggestion_id)
    tx.event(
        f"suggestion.{what}", actor_run_id=run_id, suggestion_id=found["id"], summary=found["title"]
    )
    return found


def _from_row(row: sqlite3.Row) -> Suggestion:
    return {
        "id": row["id"],
        "status": row["status"],
        "title": row["title"],
        "body": row["body"],
        "repo": row["repo"],
        "role": row["role"],
        "run_id": row["run_id"],
        "task_id": row["task_id"],
        "seen": row["seen"],
        "created_at": row["created_at"],
        "decided_at": row["decided_at"],
        "accepted_task_id": row["accepted_task_id"],
        "reason": row["reason"],
    }
