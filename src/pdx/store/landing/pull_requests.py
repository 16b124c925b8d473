"""The pull requests that Hope has opened, each as the forge last showed it."""

import sqlite3
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

from pdx.store.graph import alerts
from pdx.store.transaction import Tx

State = Literal["open", "merged", "closed"]
# "none" is a head with no status yet, which is not a pass.
Ci = Literal["none", "pending", "passed", "failed"]
Review = Literal["none", "approved", "changes_requested"]

CHANGED = "pull_request.changed"
_FLAGS = ("checked", "draft", "conflicts", "given_up", "followed")


@dataclass(frozen=True)
class PullRequest:
    id: str
    # The worktree's. Several of its land tasks may push to one pull request.
    scope_id: str
    # The latest of them.
    task_id: str
    number: int
    url: str
    branch: str
    # What Hope last pushed, and whether the repo's check passed on it.
    pushed_commit: str
    checked: bool
    # Differs from that once somebody else has pushed. `ci` and `conflicts` are about this one.
    head_commit: str
    opened_at: float
    state: State = "open"
    draft: bool = False
    ci: Ci = "none"
    review: Review = "none"
    conflicts: bool = False
    merge_commit: str | None = None
    ended_at: float | None = None
    # The person has dropped the work, so it is to be closed on the forge.
    given_up: bool = False
    # The box still asks the forge about it. A closed one may be opened again.
    followed: bool = True

    @property
    def closed_key(self) -> str:
        """Of the alert that it was closed unmerged."""
        return f"pull_request_closed:{self.id}"

    @property
    def unmended_key(self) -> str:
        """Of the alert that `mend` allows it no more rounds."""
        return f"pull_request_unmended:{self.id}"


@dataclass(frozen=True)
class Stray:
    """A pull request of which only its landing has a record."""

    scope_id: str
    task_id: str
    url: str
    branch: str
    commit: str


def opened(
    tx: Tx,
    scope_id: str,
    land_id: str,
    number: int,
    url: str,
    branch: str,
    head: str,
    checked: bool,
) -> PullRequest:
    """Hope has pushed `head` to a pull request, which may be new."""
    name = f"{scope_id}#{number}"
    for earlier in _read(tx, "scope_id = ? AND id != ? AND state = 'closed'", scope_id, name):
        stop_following(tx, earlier.id, "another pull request has taken its place")
    fresh = PullRequest(name, scope_id, land_id, number, url, branch, head, checked, head, tx.now)
    if (known := find(tx, name)) is None:
        return _save(tx, fresh)
    if known.head_commit != head:
        known = replace(known, head_commit=head, ci="none", conflicts=False)
    known = replace(known, task_id=land_id, pushed_commit=head, checked=checked)
    return _save(tx, replace(known, given_up=False, followed=known.state != "merged"))


def note(tx: Tx, pull_id: str, **changes: Any) -> PullRequest:
    return _save(tx, replace(get(tx, pull_id), **changes))


def give_up(tx: Tx, scope_id: str) -> None:
    """The person has dropped the work. The follower closes what is still open."""
    for pull in _read(tx, "scope_id = ? AND followed = 1", scope_id):
        note(tx, pull.id, given_up=True)
        _settle(tx, pull, "its work was dropped")


def stop_following(tx: Tx, pull_id: str, why: str) -> None:
    _settle(tx, note(tx, pull_id, followed=False), why)


def find(tx: Tx, pull_id: str) -> PullRequest | None:
    return next(iter(_read(tx, "id = ?", pull_id)), None)


def get(tx: Tx, pull_id: str) -> PullRequest:
    return _read(tx, "id = ?", pull_id)[0]


def of_scope(tx: Tx, scope_id: str) -> PullRequest | None:
    """The worktree's newest."""
    return next(reversed(_read(tx, "scope_id = ?", scope_id)), None)


def with_url(tx: Tx, scope_id: str, url: str) -> PullRequest | None:
    return next(iter(_read(tx, "scope_id = ? AND url = ?", scope_id, url)), None)


def listing(tx: Tx) -> list[PullRequest]:
    """The open ones, oldest first."""
    return [each for each in followed(tx) if each.state == "open" and not each.given_up]


def followed(tx: Tx) -> list[PullRequest]:
    return _read(tx, "followed = 1")


def never_followed(tx: Tx) -> list[Stray]:
    """Those that an earlier version opened, or this one before it knew the forge."""
    rows = tx.all(
        """SELECT w.scope_id, l.task_id, l.pull_request_url, w.branch, l.source_commit,
                  max(l.rowid)
           FROM worktrees w CROSS JOIN landings l ON l.scope_id = w.scope_id
           JOIN tasks t ON t.id = l.task_id
           WHERE w.state = 'ready' AND t.status = 'done'
             AND l.pull_request_url IS NOT NULL AND l.source_commit IS NOT NULL
             AND NOT EXISTS (SELECT 1 FROM pull_requests p WHERE p.scope_id = w.scope_id)
           GROUP BY w.scope_id"""
    )
    return [Stray(*row[:5]) for row in rows]


def is_anything_followed(tx: Tx) -> bool:
    """Trouble with a forge counts, since only the follower ends that."""
    sql = """SELECT 1 FROM pull_requests WHERE followed = 1
             UNION ALL SELECT 1 FROM landing_waits WHERE cause = 'forge'"""
    return tx.one(sql) is not None


def _settle(tx: Tx, pull: PullRequest, why: str) -> None:
    for key in (pull.closed_key, pull.unmended_key):
        alerts.settle(tx, key, why)


def _save(tx: Tx, pull: PullRequest) -> PullRequest:
    """Its event holds the whole row, so the last one before a moment says how it stood then."""
    if find(tx, pull.id) != pull:
        values = asdict(pull)
        names, marks = ", ".join(values), ", ".join(f":{name}" for name in values)
        changes = ", ".join(f"{name} = :{name}" for name in values if name != "id")
        tx.run(
            f"INSERT INTO pull_requests ({names}) VALUES ({marks}) "
            f"ON CONFLICT (id) DO UPDATE SET {changes}",
            values,
        )
        tx.event(CHANGED, **values)
    return pull


def _read(tx: Tx, where: str, *values: str) -> list[PullRequest]:
    rows = tx.all(f"SELECT * FROM pull_requests WHERE {where} ORDER BY opened_at, number", values)
    return [_from_row(row) for row in rows]


def _from_row(row: sqlite3.Row) -> PullRequest:
    values: dict[str, Any] = {**row, **{name: bool(row[name]) for name in _FLAGS}}
    return PullRequest(**values)
