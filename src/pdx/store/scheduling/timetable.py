"""The rows of schedules and monitors. An agent's wakeup is a schedule with a sleeper."""

import json
import re
import sqlite3
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any, Generic, TypeVar

from pdx.domain.errors import Invalid, NotFound
from pdx.domain.text import nearest
from pdx.domain.timing import Timing
from pdx.store.graph import alerts
from pdx.store.transaction import Tx


@dataclass(frozen=True)
class Sleeper:
    """The agent to wake."""

    run_id: str
    role: str
    # The task that it was working on. A resident role has none, and is woken by a message.
    task_id: str | None = None
    chain_id: str | None = None

    @property
    def account(self) -> str:
        """Whose it is: every run of a chain shares the limits, and may remove it."""
        return self.chain_id or self.role


@dataclass(frozen=True)
class Job:
    """A task to queue, or else a recipe."""

    title: str = ""
    body: str = ""
    capability: str | None = None
    directory: str | None = None
    worktree: bool = False
    land: bool = False
    recipe: str | None = None
    values: dict[str, str | list[str]] = field(default_factory=dict)


@dataclass(frozen=True)
class Schedule:
    name: str
    timing: Timing
    job: Job
    # None once it has no turn left.
    next_at: float | None
    sleeper: Sleeper | None = None
    fired_at: float | None = None
    last_task_id: str | None = None
    # The chains that its last firing began, and the turns skipped for them since.
    chains: list[str] = field(default_factory=list)
    skipped: int = 0
    problem: str | None = None


@dataclass(frozen=True)
class Watch:
    argv: list[str]
    cwd: str
    every: float
    seconds: float
    # Whose command it is, to the gate.
    role: str
    run_id: str
    # Its output goes to a run on a local harness.
    is_local: bool = False


@dataclass(frozen=True)
class Monitor:
    name: str
    title: str
    watch: Watch
    next_at: float
    sleeper: Sleeper | None = None
    expires_at: float | None = None
    # What it last printed. None until it has run.
    output: str | None = None
    changed_at: float | None = None
    failures: int = 0
    problem: str | None = None


Row = TypeVar("Row", Schedule, Monitor)


class Rows(Generic[Row]):
    def __init__(self, noun: str, make: Callable[..., Row], **as_json: Callable[[Any], Any]):
        self.noun = noun
        self._table = f"{noun}s"
        self._make: Callable[..., Row] = make
        self._as_json = as_json | {"sleeper": lambda fields: Sleeper(**fields)}

    def add(self, tx: Tx, row: Row, run_id: str) -> None:
        if not re.fullmatch(r"\w[\w .-]{0,63}(?<! )", row.name):
            raise Invalid(
                f"{row.name[:80]!r} cannot name a {self.noun}. Use up to 64 letters, digits, "
                "spaces, dots, dashes and underscores, starting with a letter or a digit."
            )
        if self.find(tx, row.name):
            raise Invalid(
                f"There is already a {self.noun} named {row.name!r}. Choose another name, or "
                f"remove that one first with: pdx {self.noun} remove"
            )
        self.save(tx, row)
        account = row.sleeper and row.sleeper.account
        tx.event(f"{self.noun}.added", actor_run_id=run_id, name=row.name, account=account)

    def save(self, tx: Tx, row: Row) -> None:
        columns = {
            name: json.dumps(value) if name in self._as_json and value is not None else value
            for name, value in asdict(row).items()
        }
        tx.run(f"DELETE FROM {self._table} WHERE name = ?", (row.name,))
        tx.insert(self._table, **columns)

    def remove(self, tx: Tx, name: str, run_id: str) -> None:
        tx.run(f"DELETE FROM {self._table} WHERE name = ?", (name,))
        alerts.settle(tx, self.alert_key(name), "removed")
        tx.event(f"{self.noun}.removed", actor_run_id=run_id, name=name)

    def find(self, tx: Tx, name: str) -> Row | None:
        return next(iter(self._select(tx, "WHERE name = ?", name)), None)

    def get(self, tx: Tx, name: str) -> Row:
        if found := self.find(tx, name):
            return found
        hint = nearest(name[:80], [row.name for row in self.listing(tx)]) or "There are none."
        raise NotFound(f"There is no {self.noun} named {name[:80]!r}. {hint}")

    def listing(self, tx: Tx) -> list[Row]:
        return self._select(tx, "ORDER BY next_at IS NULL, next_at, name")

    def due(self, tx: Tx) -> list[Row]:
        return self._select(tx, "WHERE next_at <= ? ORDER BY next_at", tx.now)

    def owned_by(self, tx: Tx, account: str) -> list[Row]:
        return [row for row in self.listing(tx) if row.sleeper and row.sleeper.account == account]

    def next_moment(self, tx: Tx) -> float | None:
        """When the first that is not yet due will be."""
        sql = f"SELECT min(next_at) FROM {self._table} WHERE next_at > ?"
        moment: float | None = tx.value(sql, (tx.now,))
        return moment

    def alert_key(self, name: str) -> str:
        return f"{self.noun}:{name}"

    def _select(self, tx: Tx, rest: str, *params: Any) -> list[Row]:
        return [self._read(row) for row in tx.all(f"SELECT * FROM {self._table} {rest}", params)]

    def _read(self, row: sqlite3.Row) -> Row:
        fields = dict(row)
        for name, make in self._as_json.items():
            fields[name] = fields[name] and make(json.loads(fields[name]))
        return self._make(**fields)


SCHEDULES: Rows[Schedule] = Rows(
    "schedule",
    Schedule,
    timing=lambda fields: Timing(**fields),
    job=lambda fields: Job(**fields),
    chains=list,
)
MONITORS: Rows[Monitor] = Rows("monitor", Monitor, watch=lambda fields: Watch(**fields))


def unfinished(tx: Tx, schedule: Schedule) -> str | None:
    """A task, still open, in a chain that the schedule last began."""
    task_id: str | None = tx.value(
        """SELECT id FROM tasks INDEXED BY tasks_chain
           WHERE chain_id IN (SELECT value FROM json_each(?))
           AND status IN ('queued', 'claimed', 'running') ORDER BY seq LIMIT 1""",
        (json.dumps(schedule.chains),),
    )
    return task_id


def added_since(tx: Tx, account: str, since: float) -> int:
    """How many wakeups and monitors this account has set, removed ones included."""
    sql = """SELECT count(*) FROM events WHERE at > ? AND at <= ?
             AND type IN ('schedule.added', 'monitor.added')
             AND json_extract(payload_json, '$.account') = ?"""
    return int(tx.value(sql, (since, tx.now, account)))
