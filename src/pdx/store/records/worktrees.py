"""The worktrees that the box made or plans to make, and the landings of their branches."""

import sqlite3
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pdx.store.records import local_work
from pdx.store.transaction import Tx

# "missing" is one that someone deleted. It, and a "removed" one, is made again if work returns.
State = Literal["planned", "ready", "missing", "removing", "removed"]

_NOT_SUPERSEDED = "NOT EXISTS (SELECT 1 FROM task_supersessions WHERE old_task_id = tasks.id)"


@dataclass(frozen=True)
class Worktree:
    scope_id: str
    # The root of the person's checkout.
    repo: Path
    path: Path
    branch: str
    state: State
    # Why it stays although nothing is at work in it.
    kept_reason: str | None
    # The trunk's commit that its branch was cut from.
    base_commit: str | None = None


@dataclass(frozen=True)
class Landing:
    task_id: str
    # The worktree scope whose work is to land.
    scope_id: str
    # The branch's tip when Hope last found commits to land.
    source_commit: str | None
    # Written before the trunk moves, so that a crash cannot hide that it did.
    merge_commit: str | None
    landed_at: str | None
    pull_request_url: str | None
    # The trunk's commit that `merge_commit` was built on, and the settings that it was built under.
    base_commit: str | None = None
    settings_mark: str | None = None
    # The cause that it last waited for.
    wait_key: str | None = None
    # How many times it has gone back to be mended.
    mends: int = 0
    # Another landing has got past the cause that it waits for.
    overtaken: bool = False
    # The one tip of its branch that the person has let past a hold.
    released_commit: str | None = None
    # The person has asked for one more mend, whatever the settings allow.
    owed_mend: bool = False
    # Only a hold made it, so work that changes nothing is no failure.
    is_implied: bool = False
    # The land task whose change it reverts, or BASE..TIP for work that had no worktree.
    undoes: str | None = None
    # The task of Doubt's that it waits for, or whose verdict it goes by.
    verify_task_id: str | None = None


def plan(tx: Tx, scope_id: str, repo: Path, path: Path, branch: str) -> None:
    # As bytes, so that a path which is not UTF-8 comes back as it went in.
    tx.run(
        "INSERT INTO worktrees (scope_id, repo_path, path, branch, state, created_at) "
        "VALUES (?, CAST(? AS TEXT), CAST(? AS TEXT), ?, 'planned', ?)",
        (scope_id, bytes(repo), bytes(path), branch, tx.stamp),
    )
    tx.event("worktree.planned", scope_id=scope_id, branch=branch)


def get(tx: Tx, scope_id: str) -> Worktree | None:
    row = tx.one("SELECT * FROM worktrees WHERE scope_id = ?", (scope_id,))
    return None if row is None else _from_row(row)


def at(tx: Tx, path: Path) -> Worktree | None:
    row = tx.one("SELECT * FROM worktrees WHERE path = CAST(? AS TEXT)", (bytes(path),))
    return None if row is None else _from_row(row)


def is_awaited(tx: Tx, scope_id: str) -> bool:
    """Whether the box will see to this scope's directory, so that it need not exist yet."""
    return get(tx, scope_id) is not None


def listing(tx: Tx) -> list[Worktree]:
    """All but the removed ones, oldest first."""
    rows = tx.all(
        "SELECT * FROM worktrees WHERE state IN ('planned', 'ready', 'missing', 'removing') "
        "ORDER BY rowid"
    )
    return [_from_row(row) for row in rows]


def kept(tx: Tx) -> list[Worktree]:
    return [w for w in listing(tx) if w.kept_reason and not in_use(tx, w.scope_id)]


def move(tx: Tx, scope_id: str, state: State) -> None:
    sql = "UPDATE worktrees SET state = ?, kept_reason = NULL WHERE scope_id = ? AND state != ?"
    if tx.run(sql, (state, scope_id, state)):
        tx.event(f"worktree.{state}", scope_id=scope_id)


def note_base(tx: Tx, scope_id: str, commit: str) -> None:
    tx.run("UPDATE worktrees SET base_commit = ? WHERE scope_id = ?", (commit, scope_id))


def keep(tx: Tx, scope_id: str, reason: str) -> None:
    sql = "UPDATE worktrees SET kept_reason = ? WHERE scope_id = ? AND kept_reason IS NOT ?"
    if tx.run(sql, (reason, scope_id, reason)):
        tx.event("worktree.kept", scope_id=scope_id, reason=reason)


def tasks_with(tx: Tx, scope_id: str, *statuses: str) -> list[str]:
    """The worktree's own tasks and its land tasks that have one of these statuses."""
    wanted = f"status IN ({', '.join('?' * len(statuses))}) AND {_NOT_SUPERSEDED}"
    rows = tx.all(
        f"SELECT id FROM tasks WHERE scope_id = ? AND {wanted} UNION ALL "
        f"SELECT id FROM landings JOIN tasks ON id = task_id WHERE landings.scope_id = ? "
        f"AND {wanted}",
        (scope_id, *statuses, scope_id, *statuses),
    )
    return [row["id"] for row in rows]


def is_at_work(tx: Tx, scope_id: str) -> bool:
    """A run is there, or one of its tasks is in somebody's hands."""
    live = tx.one("SELECT 1 FROM runs WHERE status = 'live' AND scope_id = ?", (scope_id,))
    return live is not None or bool(tasks_with(tx, scope_id, "claimed", "running"))


def in_use(tx: Tx, scope_id: str) -> bool:
    """A run is there, or a task that will need it is not stuck behind a broken one."""
    if is_at_work(tx, scope_id):
        return True
    queued = tasks_with(tx, scope_id, "queued")
    if not tasks_with(tx, scope_id, "failed", "dead_letter", "cancelled"):
        return bool(queued)
    return any(tx.value("SELECT blockers = 0 FROM tasks WHERE id = ?", (id,)) for id in queued)


def add_landing(tx: Tx, task_id: str, scope_id: str) -> None:
    tx.insert("landings", task_id=task_id, scope_id=scope_id)
    local_work.join_worktree(tx, task_id, scope_id)


def landing(tx: Tx, task_id: str) -> Landing | None:
    row = tx.one("SELECT * FROM landings WHERE task_id = ?", (task_id,))
    return None if row is None else Landing(**row)


def landings(tx: Tx, scope_id: str) -> list[Landing]:
    rows = tx.all("SELECT * FROM landings WHERE scope_id = ? ORDER BY rowid", (scope_id,))
    return [Landing(**row) for row in rows]


def undos(tx: Tx, land_id: str) -> list[Landing]:
    """The landings that were queued to revert this one, oldest first."""
    rows = tx.all("SELECT * FROM landings WHERE undoes = ? ORDER BY rowid", (land_id,))
    return [Landing(**row) for row in rows]


def landed_order(tx: Tx, land_id: str) -> tuple[str, int]:
    """Sorts landings as they reached trunk. Stamps are in seconds, so events break a tie."""
    row = tx.one(
        """SELECT coalesce(completed_at, ''), (SELECT coalesce(max(seq), 0) FROM events
               WHERE task_id = :id AND type = 'task.completed') FROM tasks WHERE id = :id""",
        {"id": land_id},
    )
    assert row
    return row[0], row[1]


def last_checked(tx: Tx, task_id: str) -> str | None:
    """The commit of the land task's latest check."""
    commit: str | None = tx.value(
        """SELECT json_extract(payload_json, '$.commit') FROM events
           WHERE task_id = ? AND type = 'land.checked' ORDER BY seq DESC LIMIT 1""",
        (task_id,),
    )
    return commit


def last_proposed(tx: Tx, task_id: str) -> tuple[str, ...]:
    """The pull request and the commit of the land task's latest push."""
    row = tx.one(
        """SELECT json_extract(payload_json, '$.url'), json_extract(payload_json, '$.commit')
           FROM events WHERE task_id = ? AND type = 'land.proposed' ORDER BY seq DESC LIMIT 1""",
        (task_id,),
    )
    return tuple(row or ())


def note_landing(tx: Tx, task_id: str, **columns: str | int | None) -> None:
    changes = ", ".join(f"{column} = ?" for column in columns)
    tx.run(f"UPDATE landings SET {changes} WHERE task_id = ?", (*columns.values(), task_id))


def _from_row(row: sqlite3.Row) -> Worktree:
    return Worktree(
        row["scope_id"],
        Path(row["repo_path"]),
        Path(row["path"]),
        row["branch"],
        row["state"],
        row["kept_reason"],
        row["base_commit"],
    )
