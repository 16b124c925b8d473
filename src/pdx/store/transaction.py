"""One transaction. Most of the store is functions of a `Tx`."""

import json
import os
import re
import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pdx.domain.errors import Invalid
from pdx.domain.roles import Rules
from pdx.domain.times import stamp
from pdx.store.withholding.places import Places, resolved
from pdx.system.masking.digests import Mask

if TYPE_CHECKING:
    from pdx.store.withholding.screen import Screen
    from pdx.store.withholding.subjects import Subjects

Params = Sequence[Any] | Mapping[str, Any]

_SURROGATE = re.compile("[\ud800-\udfff]")
# Columns that the box looks things up by or acts on, where a mask would change what it does.
_VERBATIM = r"(.*_)?(id|key|path|commit|mark)|scope|cwd|branch|name|fingerprint|watch"


class Tx:
    """One transaction, and the one moment at which it happens."""

    def __init__(
        self,
        db: sqlite3.Connection,
        now: float,
        rules: Callable[[], Rules],
        mask: Callable[[], Mask] = Mask,
        reader: str | None = None,
    ) -> None:
        """`reader` is the run whose model gets what is read, or None for the box and the person."""
        self.reader = reader
        self.db = db
        self.now = now
        self.stamp = stamp(now)
        self._rules = rules
        self._mask = mask
        self.afterwards: list[Callable[[Tx], object]] = []

    @cached_property
    def rules(self) -> Rules:
        return self._rules()

    @cached_property
    def mask(self) -> Mask:
        """`run` and `insert` apply it. Apply it yourself to text that you cut or take apart."""
        return self._mask()

    @cached_property
    def places(self) -> Places:
        """Empty if no repo is local only."""
        return resolved(self.rules.local_only)

    @cached_property
    def subjects(self) -> "Subjects | None":
        if not self.places:
            return None
        from pdx.store.withholding.subjects import Subjects

        return Subjects(self.db, self.places)

    @cached_property
    def screen(self) -> "Screen | None":
        """What every read passes through, unless the reader is known to be on a local harness."""
        if self.reader is None or self.subjects is None:
            return None
        if self._execute("SELECT 1 FROM runs WHERE id = ? AND is_local", (self.reader,)).fetchall():
            return None
        return self._new_screen()

    def screened(self) -> AbstractContextManager[None]:
        """For reads whose text the box copies to where any model may read it."""
        return self._through(self._new_screen())

    def unscreened(self) -> AbstractContextManager[None]:
        """For reads that only the store itself uses, and that never reach the caller."""
        return self._through(None)

    def run(self, sql: str, params: Params = ()) -> int:
        """Run one statement, and return how many rows it changed."""
        return self._execute(sql, self._masked(sql, params)).rowcount

    def all(self, sql: str, params: Params = ()) -> list[sqlite3.Row]:
        return self._read(sql, params).fetchall()

    def one(self, sql: str, params: Params = ()) -> sqlite3.Row | None:
        row: sqlite3.Row | None = self._read(sql, params).fetchone()
        return row

    def value(self, sql: str, params: Params = ()) -> Any:
        row = self.one(sql, params)
        return None if row is None else row[0]

    def insert(self, table: str, **columns: Any) -> int:
        marks = ", ".join("?" * len(columns))
        sql = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({marks})"
        return self._execute(sql, self._masked(sql, tuple(columns.values()))).lastrowid or 0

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

    def _masked(self, sql: str, params: Params) -> Params:
        def masked(which: int | str, value: Any) -> Any:
            if not isinstance(value, str) or (hidden := self.mask.text(value)) is value:
                return value
            column = which if isinstance(which, str) else _columns(sql)[which]
            return value if re.fullmatch(_VERBATIM, column) else hidden

        if isinstance(params, Mapping):
            return {name: masked(name, value) for name, value in params.items()}
        return [masked(index, value) for index, value in enumerate(params)]

    def _new_screen(self) -> "Screen | None":
        if self.subjects is None:
            return None
        from pdx.store.withholding.screen import Screen

        return Screen(self.db, self.subjects)

    @contextmanager
    def _through(self, screen: "Screen | None") -> Iterator[None]:
        usual, self.screen = self.screen, screen
        try:
            yield
        finally:
            self.screen = usual

    def _read(self, sql: str, params: Params) -> sqlite3.Cursor:
        if (screen := self.screen) is None:
            return self._execute(sql, params)
        return screen.tidy(self._execute(screen.rewrite(sql), params))

    def _execute(self, sql: str, params: Params) -> sqlite3.Cursor:
        if isinstance(params, Mapping):
            return self.db.execute(sql, {name: _storable(v) for name, v in params.items()})
        return self.db.execute(sql, [_storable(value) for value in params])


def _columns(sql: str) -> list[str]:
    """The column that each `?` is for, or an empty name where the statement does not say."""
    listed = re.search(r"\(([\w\s,]+)\)\s*VALUES\s*\(", sql)
    names = listed[1].replace(",", " ").split() if listed else []
    columns = []
    for mark in re.finditer(r"\?", sql):
        before = sql[: mark.start()]
        position = before.count(",", listed.end()) if listed else 0
        compared = re.findall(r"(\w+) (?:!?=|IS) ", before)
        columns.append(names[position] if position < len(names) else "".join(compared[-1:]))
    return columns


def _storable(value: Any) -> Any:
    if isinstance(value, str):
        return value if value.isascii() else _SURROGATE.sub("\ufffd", value)
    if isinstance(value, int) and value.bit_length() > 63:
        raise Invalid("A number is too large to store. Use one of at most 18 digits.")
    return value
