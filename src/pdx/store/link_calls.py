"""The store as a call over a link gets it: what the call changes commits with its answer, once."""

import json
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

from pdx.domain.errors import FsError
from pdx.domain.roles import Rules
from pdx.store import migrations
from pdx.store.connection import connect, explained
from pdx.store.db import Store
from pdx.store.transaction import Tx

T = TypeVar("T")
# The step that is the call's last.
_ANSWER = ""


class Answer(NamedTuple):
    code: int
    stdout: bytes = b""
    stderr: bytes = b""


class Call(NamedTuple):
    run_id: str
    id: str
    # Entered before the store's own lock is asked for, and left after it.
    turn: Callable[[], AbstractContextManager[None]]
    # Sees what is about to commit, as the events after this one. It refuses by raising.
    review: Callable[[Tx, int], None]


class Overtaken(BaseException):
    """Another sending of this call has committed since this one began. No command may catch it."""


def was_busy(fault: Exception) -> bool | None:
    """Whether another writer held the store for too long. None if SQLite is not its cause."""
    if not isinstance(cause := fault.__cause__, sqlite3.Error):
        return None
    return getattr(cause, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY


class CallStore(Store):
    """From a call's first write, its transactions are savepoints of one that stays open."""

    def __init__(self, path: Path, rules: Callable[[], Rules]) -> None:
        super().__init__(path, rules)
        self._call: Call | None = None
        self._open = ExitStack()
        self._held: Tx | None = None
        self._step = _ANSWER
        self._began = (0, 0)
        self._later: list[Callable[[], object]] = []

    @property
    def is_holding(self) -> bool:
        return self._held is not None

    @contextmanager
    def serving(self, call: Call) -> Iterator[None]:
        """Whatever `finish` has not committed by the end is undone."""
        self._call, self._later, self._reader = call, [], call.run_id
        try:
            yield
        finally:
            self._call = self._reader = None
            self.undo()

    def let_go(self) -> None:
        """For a command that is safe to run again: it holds nothing, and leaves no record."""
        self._call = None

    def answered(self, call: Call) -> Answer | None:
        with self.read() as tx:
            return _recorded(tx, call, _ANSWER)

    def finish(self, answer: Answer) -> None:
        self._commit(answer, must_record=bool(self._later))
        for act in self._later:
            # The answer is committed, and must go out. At worst the run is told again.
            with suppress(OSError):
                act()

    def undo(self) -> None:
        self._held = None
        self._open.__exit__(Overtaken, Overtaken(), None)

    def is_outgrown(self) -> bool:
        """Whether a newer version of the box has migrated the file."""
        try:
            with closing(connect(self.path, read_only=True)) as db:
                return bool(db.execute("PRAGMA user_version").fetchone()[0] > migrations.head())
        except sqlite3.Error:
            return False

    def once(self, step: str, act: Callable[[], T]) -> T:
        if (call := self._call) is None:
            return act()
        with self.read() as tx:
            earlier = _recorded(tx, call, step)
        if earlier:
            result: T = json.loads(earlier.stdout)
            return result
        self._step = step
        try:
            result = act()
            self._commit(Answer(0, json.dumps(result).encode()))
        finally:
            self._step = _ANSWER
        return result

    def at_length(self, act: Callable[[], T]) -> T:
        assert not self._held, "Commit with `once` before a wait."
        call, self._call = self._call, None
        try:
            return act()
        finally:
            self._call = call

    def when_answered(self, act: Callable[[], object]) -> None:
        self._later.append(act)

    @contextmanager
    def read(self) -> Iterator[Tx]:
        with self._within(self._held) if self._held else super().read() as tx:
            yield tx

    @contextmanager
    def write(self) -> Iterator[Tx]:
        if self._call is None:
            with super().write() as tx:
                yield tx
            return
        afterwards: list[Callable[[Tx], object]] = []
        try:
            with self._within(self._hold(self._call)) as tx, tx.savepoint():
                afterwards = tx.afterwards
                yield tx
        finally:
            for write in afterwards:
                with self.write() as later:
                    write(later)

    @contextmanager
    def _within(self, held: Tx) -> Iterator[Tx]:
        if not held.db.in_transaction:
            raise FsError(
                f"The disk that holds {self.path} refused a write, so nothing was saved. "
                "Free some space and try again."
            )
        with explained(self.path):
            yield Tx(held.db, self.clock(), self._rules, self._mask, self._reader)

    def _hold(self, call: Call) -> Tx:
        if self._held is None:
            with ExitStack() as opening:
                opening.enter_context(call.turn())
                tx = opening.enter_context(super().write())
                if _recorded(tx, call, _ANSWER) or _recorded(tx, call, self._step):
                    raise Overtaken
                self._began = (tx.db.total_changes, tx.value("SELECT max(seq) FROM events") or 0)
                self._held, self._open = tx, opening.pop_all()
        return self._held

    def _commit(self, answer: Answer, must_record: bool = False) -> None:
        if not (call := self._call) or not (self._held or must_record):
            return
        with self._within(self._hold(call)) as tx:
            changes, event = self._began
            # A call that changed nothing can simply be run again, and need not wait for the disk.
            if must_record or tx.db.total_changes != changes:
                call.review(tx, event)
                tx.insert(
                    "link_calls",
                    run_id=call.run_id,
                    id=call.id,
                    step=self._step,
                    **answer._asdict(),
                )
        self._held = None
        self._open.close()


def touched_tasks(tx: Tx, after_event: int, *types: str) -> list[str]:
    """The tasks that have had an event of one of these types since."""
    rows = tx.all("SELECT type, task_id FROM events WHERE seq > ?", (after_event,))
    return list(dict.fromkeys(task_id for type, task_id in rows if type in types))


def _recorded(tx: Tx, call: Call, step: str) -> Answer | None:
    sql = "SELECT code, stdout, stderr FROM link_calls WHERE run_id = ? AND id = ? AND step = ?"
    row = tx.one(sql, (call.run_id, call.id, step))
    return Answer(*row) if row else None
