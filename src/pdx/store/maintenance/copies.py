"""Whole copies of a database. A copy appears complete, or not at all."""

import os
import re
import sqlite3
import time
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from pdx.store.connection import BUSY_SECONDS, connect, sibling
from pdx.system.files import private_dir, sync
from pdx.system.locks import locked
from pdx.system.waiting import Stopwatch

_SIDE_FILES = ("-wal", "-shm", "-journal")
_BACKUPS = "backups"
_BEFORE_RESET = "before-reset"
_KEPT_OF_A_KIND = 5


@contextmanager
def exclusive(path: Path) -> Iterator[None]:
    """Keep out others who would make, migrate or replace this database."""
    with locked(sibling(path, ".lock")):
        # Its drafts are made under this lock, so any found now was left by a killed process.
        for file in path.resolve().parent.iterdir():
            if file.name.startswith(_draft_prefix(path)):
                file.unlink(missing_ok=True)
        yield


@contextmanager
def draft_beside(path: Path) -> Iterator[Path]:
    """An empty private file, removed at the end unless it was published."""
    draft = path.resolve().with_name(_draft_prefix(path) + os.urandom(6).hex())
    draft.touch(0o600, exist_ok=False)
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)
        _remove_side_files(draft)


def publish(draft: Path, path: Path) -> None:
    """Give a closed draft its real name. Nobody may be writing to a file of that name."""
    # A leftover WAL would be replayed into the new file, and ruin it.
    _remove_side_files(path)
    sync(draft)
    os.replace(draft, path.resolve())
    sync(draft.parent)


def snapshot(source: sqlite3.Connection, path: Path) -> None:
    """Write what `source` has committed, its WAL included, as one self-contained file."""
    with draft_beside(path) as draft:
        with closing(connect(draft)) as copy:
            overwrite(copy, source)
            copy.execute("PRAGMA journal_mode=DELETE")
        publish(draft, path)


def overwrite(target: sqlite3.Connection, source: sqlite3.Connection) -> None:
    """Replace the contents of `target` in one transaction, safely for all who have it open."""

    def give_up_when_locked(status: int, remaining: int, total: int) -> None:
        if status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED) and waited.read() > BUSY_SECONDS:
            error = sqlite3.OperationalError("database is locked")
            error.sqlite_errorcode = status
            raise error

    waited = Stopwatch()
    source.backup(target, progress=give_up_when_locked)


def backup_name(path: Path, why: str, in_use: Path | None = None) -> Path:
    """An unused name in the backups directory beside a database. The oldest make way for it."""
    folder = private_dir(path.parent / _BACKUPS)
    earlier = _automatic(path, why)
    for old in earlier[: 1 - _KEPT_OF_A_KIND]:
        if not (in_use and old.resolve() == in_use.resolve()):
            old.unlink()
            _remove_side_files(old)
    stem = f"{path.stem}-{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{why}"
    # Past the last of this second, since a name that was freed would pass for the oldest.
    taken = [int(each.stem[len(stem) + 1 :] or 1) for each in earlier if each.stem.startswith(stem)]
    return folder / (f"{stem}-{max(taken) + 1}.sqlite" if taken else f"{stem}.sqlite")


def back_up_before_reset(path: Path) -> Path | None:
    """Copy the database in place of the last reset's copy, unless that would lose more."""
    import shutil

    if not path.is_file():
        return None
    backup = backup_name(path, _BEFORE_RESET)
    earlier = _automatic(path, _BEFORE_RESET)
    try:
        with closing(connect(path, read_only=True)) as db:
            if not db.execute("SELECT 1 FROM tasks LIMIT 1").fetchone() and earlier:
                return earlier[-1]
            snapshot(db, backup)
    except sqlite3.Error:
        # SQLite cannot read it, so its bytes are kept for whoever can.
        backup = backup_name(path, "damaged")
        for suffix in ("", "-wal"):
            with suppress(FileNotFoundError):
                shutil.copy(sibling(path, suffix), sibling(backup, suffix))
        return backup
    for old in earlier:
        old.unlink()
    return backup


def _automatic(path: Path, why: str) -> list[Path]:
    """The copies that the box made for this reason, oldest first. A person's have other names."""
    ours = re.compile(rf"{re.escape(path.stem)}-(\d{{8}}-\d{{6}})-{why}(?:-(\d+))?\.sqlite")
    found = [(ours.fullmatch(file.name), file) for file in (path.parent / _BACKUPS).iterdir()]
    return [each[2] for each in sorted((m[1], int(m[2] or 1), file) for m, file in found if m)]


def _draft_prefix(path: Path) -> str:
    return f".draft-{zlib.crc32(os.fsencode(path.resolve().name)):08x}-"


def _remove_side_files(path: Path) -> None:
    for suffix in _SIDE_FILES:
        sibling(path, suffix).unlink(missing_ok=True)
