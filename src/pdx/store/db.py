"""An open store, which lends a connection to each transaction."""

import copy
import sqlite3
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Self, TypeVar

from pdx.domain.errors import PdxError, UserError
from pdx.domain.roles import Rules
from pdx.store import migrations
from pdx.store.connection import BUSY_SECONDS, explained
from pdx.store.maintenance import migrate
from pdx.store.transaction import Tx
from pdx.system.masking import known
from pdx.system.paths import DOORBELL
from pdx.system.sockets import ring

T = TypeVar("T")
# Which file a path names: its device and inode.
_Identity = tuple[int, int] | None

_SPARE_CONNECTIONS = 3


class Store:
    """A Pithos file. Threads may share it: each transaction borrows a connection.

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
        self._reader: str | None = None
        self._lender: Store | None = None
        self._rules = rules
        self._create = create
        self._busy_seconds = busy_seconds
        self._doorbell = path.parent / DOORBELL
        self._mask = partial(known.mask, path.parent)
        self._spare: list[tuple[sqlite3.Connection, _Identity]] = []
        self._write_lock = threading.Lock()
        self._writer: int | None = None
        # At exit too, so that a closed box is one file, with no WAL beside it.
        weakref.finalize(self, _close, self._spare)

    def read_by(self, run_id: str | None) -> Self:
        """The same store, without what that run's model may not read. None is the person."""
        if run_id == self._reader:
            return self
        # It borrows this one's connections, which close when this one has gone.
        view = copy.copy(self)
        view._reader, view._lender = run_id, self
        return view

    def open(self) -> None:
        with explained(self.path):
            self._spare.append(self._borrow())

    @contextmanager
    def read(self) -> Iterator[Tx]:
        with self._transaction("BEGIN") as tx:
            yield tx

    @contextmanager
    def write(self) -> Iterator[Tx]:
        """Commit at the end of the block, then ring the doorbell. An error undoes it all."""
        afterwards: list[Callable[[Tx], object]] = []
        try:
            with self._turn_to_write(), self._transaction("BEGIN IMMEDIATE") as tx:
                afterwards = tx.afterwards
                before = tx.db.total_changes
                yield tx
                changed = tx.db.total_changes != before
            if changed:
                ring(self._doorbell)
        finally:
            for write in afterwards:
                with self.write() as later:
                    write(later)

    # These three matter only over a link, where a call may be cut off and sent again.

    def once(self, step: str, act: Callable[[], T]) -> T:
        """Commit what `act` writes now. A second sending gets its result, which is plain JSON."""
        return act()

    def at_length(self, act: Callable[[], T]) -> T:
        """For a long wait, whose writes commit as they come and are safe to repeat."""
        return act()

    def when_answered(self, act: Callable[[], object]) -> None:
        """For noting in a file that the run has been told something."""
        act()

    def close(self) -> None:
        """Close every connection that is not in a transaction."""
        _close(self._spare)

    @contextmanager
    def _turn_to_write(self) -> Iterator[None]:
        """Threads queue here. SQLite would have them sleep and retry, up to 100 ms at a time."""
        if self._writer == threading.get_ident():
            raise PdxError("This is a bug in Pandora's Box: a write began inside another.")
        # Whoever gives up on the queue still meets SQLite's own lock, which words the refusal.
        if not self._write_lock.acquire(timeout=self._busy_seconds):
            yield
            return
        try:
            self._writer = threading.get_ident()
            yield
        finally:
            self._writer = None
            self._write_lock.release()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Tx]:
        with explained(self.path):
            db, identity = self._borrow()
            try:
                db.execute(begin)
                if db.execute("PRAGMA user_version").fetchone()[0] != migrations.head():
                    identity = None
                    migrate.version_of(db, self.path)
                    raise UserError(
                        f"The database {self.path} was replaced while in use. Try again."
                    )
                yield Tx(db, self.clock(), self._rules, self._mask, self._reader)
                db.commit()
            except BaseException:
                db.rollback()
                raise
            finally:
                if len(self._spare) < _SPARE_CONNECTIONS and not db.in_transaction:
                    self._spare.append((db, identity))
                else:
                    db.close()

    def _borrow(self) -> tuple[sqlite3.Connection, _Identity]:
        identity = self._identity()
        with suppress(IndexError):
            db, opened_as = self._spare.pop()
            if identity and identity == opened_as:
                return db, identity
            # It would go on using a file that has been deleted or replaced, as would the others.
            db.close()
            self.close()
        db = migrate.open_current(self.path, create=self._create, busy_seconds=self._busy_seconds)
        # A store that vanishes later is a loss to report, not a reason for an empty one.
        self._create = False
        return db, identity or self._identity()

    def _identity(self) -> _Identity:
        try:
            found = self.path.stat()
        except OSError:
            return None
        return (found.st_dev, found.st_ino) if found.st_size else None


def _close(spare: list[tuple[sqlite3.Connection, _Identity]]) -> None:
    with suppress(IndexError):
        while True:
            spare.pop()[0].close()
