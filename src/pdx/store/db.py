"""Connections and transactions. Every other store module is functions of a `Tx`."""

import json
import os
import re
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pdx.domain.errors import Invalid, UserError
from pdx.domain.roles import Rules
from pdx.domain.times import stamp
from pdx.store import migrate, migrations
from pdx.store.connection import BUSY_SECONDS, explained
from pdx.system.paths import DOORBELL
from pdx.system.sockets import ring

Params = Sequence[Any] | Mapping[str, Any]

_SURROGATE = re.compile("[\ud800-\udfff]")


class Tx:
    """One transaction, and the one moment at which it happens."""

    def __init__(self, db: sqlite3.Connection, now: float, rules: Callable[[], Rules]) -> None:
        self.db = db
        self.now = now
        self.stamp = stamp(now)
        self._rules = rules
        self.afterwards: list[Callable[[Tx], object]] = []

    @property
    def rules(self) -> Rules:
        return self._rules()

    def run(self, sql: str, params: Params = ()) -> int:
        """Run one statement, and return how many rows it changed."""
        return self._execute(sql, params).rowcount

    def all(self, sql: str, params: Params = ()) -> list[sqlite3.Row]:
        return self._execute(sql, params).fetchall()

    def one(self, sql: str, params: Params = ()) -> sqlite3.Row | None:
        row: sqlite3.Row | None = self._execute(sql, params).fetchone()
        return row

    def value(self, sql: str, params: Params = ()) -> Any:
        row = self.one(sql, params)
        return None if row is None else row[0]

    def insert(self, table: str, **columns: Any) -> int:
        marks = ", ".join("?" * len(columns))
        sql = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({marks})"
        return self._execute(sql, tuple(columns.values())).lastrowid or 0

    def event(
        self,
        type: str,
        *,
        task_id: str | None = None,
        run_id: str | None = None,
        actor_run_id: str | None = None,
        **payload: Any,
    ) -> None:
        self.insert(
            "events",
            id=f"event_{os.urandom(8).hex()}",
            type=type,
            task_id=task_id,
            run_id=run_id,
            actor_run_id=actor_run_id,
            payload_json=json.dumps(payload),
            created_at=self.stamp,
            at=self.now,
        )

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        """Undo just this block if it raises, for a caller who carries on."""
        self.db.execute("SAVEPOINT step")
        try:
            yield
        except BaseException:
            # A full disk has already undone the whole transaction.
            if self.db.in_transaction:
                self.db.execute("ROLLBACK TO step")
            raise
        finally:
            if self.db.in_transaction:
                self.db.execute("RELEASE step")

    def whatever_happens(self, write: Callable[["Tx"], object]) -> None:
        """Run `write` in a transaction of its own once this one has committed or been undone."""
        self.afterwards.append(write)

    def _execute(self, sql: str, params: Params) -> sqlite3.Cursor:
        if isinstance(params, Mapping):
            return self.db.execute(sql, {name: _storable(v) for name, v in params.items()})
        return self.db.execute(sql, [_storable(value) for value in params])


def _storable(value: Any) -> Any:
    if isinstance(value, str):
        return value if value.isascii() else _SURROGATE.sub("\ufffd", value)
    if isinstance(value, int) and value.bit_length() > 63:
        raise Invalid("A number is too large to store. Use one of at most 18 digits.")
    return value


class Store:
    """A Pithos file. Threads may share it: each gets its own connection.

    The file is opened, and migrated if it is behind, on first use. Only `create` makes a new one.
    """

    def __init__(
        self,
        path: Path,
        rules: Callable[[], Rules],
        clock: Callable[[], float] = time.time,
        create: bool = False,
        busy_seconds: float = BUSY_SECONDS,
    ) -> None:
        self.path = path
        self.clock = clock
        self._rules = rules
        self._create = create
        self._busy_seconds = busy_seconds
        self._local = threading.local()

    def open(self) -> None:
        with explained(self.path):
            self._connection()

    @contextmanager
    def read(self) -> Iterator[Tx]:
        with self._transaction("BEGIN") as tx:
            yield tx

    @contextmanager
    def write(self) -> Iterator[Tx]:
        """Commit at the end of the block, then ring the doorbell. An error undoes it all."""
        afterwards: list[Callable[[Tx], object]] = []
        try:
            with self._transaction("BEGIN IMMEDIATE") as tx:
                afterwards = tx.afterwards
                before = tx.db.total_changes
                yield tx
            if tx.db.total_changes != before:
                ring(self.path.parent / DOORBELL)
        finally:
            for write in afterwards:
                with self.write() as later:
                    write(later)

    def close(self) -> None:
        """Close this thread's connection."""
        if (db := self._local.__dict__.pop("db", None)) is not None:
            db.close()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Tx]:
        with explained(self.path):
            db = self._connection()
            db.execute(begin)
            try:
                self._require_current(db)
                yield Tx(db, self.clock(), self._rules)
                db.commit()
            except BaseException:
                db.rollback()
                raise

    def _require_current(self, db: sqlite3.Connection) -> None:
        if db.execute("PRAGMA user_version").fetchone()[0] != migrations.head():
            self._local.identity = None
            migrate.version_of(db, self.path)
            raise UserError(f"The database {self.path} was replaced while in use. Try again.")

    def _connection(self) -> sqlite3.Connection:
        # An open connection would go on using a file that has been deleted or replaced.
        identity = self._identity()
        if hasattr(self._local, "db") and (identity is None or identity != self._local.identity):
            self.close()
        if not hasattr(self._local, "db"):
            self._local.db = migrate.open_current(
                self.path, create=self._create, busy_seconds=self._busy_seconds
            )
            self._local.identity = identity or self._identity()
            # A store that vanishes later is a loss to report, not a reason for an empty one.
            self._create = False
        connection: sqlite3.Connection = self._local.db
        return connection

    def _identity(self) -> tuple[int, int] | None:
        try:
            found = self.path.stat()
        except OSError:
            return None
        return (found.st_dev, found.st_ino) if found.st_size else None
