"""Connections and transactions. Every other store module is functions of a `Tx`."""

import json
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pdx.domain.roles import Rules
from pdx.domain.times import stamp
from pdx.system.paths import DOORBELL
from pdx.system.sockets import ring

Params = Sequence[Any] | Mapping[str, Any]


class Tx:
    """One transaction, and the one moment at which it happens."""

    def __init__(self, db: sqlite3.Connection, now: float, rules: Callable[[], Rules]) -> None:
        self.db = db
        self.now = now
        self.stamp = stamp(now)
        self._rules = rules

    @property
    def rules(self) -> Rules:
        return self._rules()

    def run(self, sql: str, params: Params = ()) -> int:
        """Run one statement, and return how many rows it changed."""
        return self.db.execute(sql, params).rowcount

    def all(self, sql: str, params: Params = ()) -> list[sqlite3.Row]:
        return self.db.execute(sql, params).fetchall()

    def one(self, sql: str, params: Params = ()) -> sqlite3.Row | None:
        row: sqlite3.Row | None = self.db.execute(sql, params).fetchone()
        return row

    def value(self, sql: str, params: Params = ()) -> Any:
        row = self.one(sql, params)
        return None if row is None else row[0]

    def insert(self, table: str, **columns: Any) -> int:
        marks = ", ".join("?" * len(columns))
        sql = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({marks})"
        return self.db.execute(sql, tuple(columns.values())).lastrowid or 0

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


class Store:
    """A Pithos file. Threads may share it: each gets its own connection."""

    def __init__(
        self, path: Path, rules: Callable[[], Rules], clock: Callable[[], float] = time.time
    ) -> None:
        self.path = path
        self.clock = clock
        self._rules = rules
        self._local = threading.local()

    @contextmanager
    def read(self) -> Iterator[Tx]:
        with self._transaction("BEGIN") as tx:
            yield tx

    @contextmanager
    def write(self) -> Iterator[Tx]:
        """Commit at the end of the block, then ring the doorbell. An error undoes it all."""
        with self._transaction("BEGIN IMMEDIATE") as tx:
            before = tx.db.total_changes
            yield tx
        if tx.db.total_changes != before:
            ring(self.path.parent / DOORBELL)

    def close(self) -> None:
        """Close this thread's connection."""
        if (db := self._local.__dict__.pop("db", None)) is not None:
            db.close()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Tx]:
        db = self._connection()
        db.execute(begin)
        try:
            yield Tx(db, self.clock(), self._rules)
            db.commit()
        except BaseException:
            db.rollback()
            raise

    def _connection(self) -> sqlite3.Connection:
        if not hasattr(self._local, "db"):
            db = sqlite3.connect(self.path, timeout=30, isolation_level=None)
            db.row_factory = sqlite3.Row
            db.executescript("PRAGMA synchronous=FULL; PRAGMA foreign_keys=ON;")
            self._local.db = db
        connection: sqlite3.Connection = self._local.db
        return connection
