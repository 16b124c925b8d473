"""Examining a database without changing it."""

from contextlib import closing
from pathlib import Path

from pdx.domain.text import one_line
from pdx.store.connection import Damaged, connect, explained
from pdx.store.maintenance import migrate


def verify(path: Path, busy_seconds: float) -> int:
    """The schema version of a sound file. Any other is refused."""
    with explained(path), closing(connect(path, read_only=True, busy_seconds=busy_seconds)) as db:
        version = migrate.version_of(db, path)
        if (verdict := db.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
            raise Damaged(path, one_line(verdict, 200))
        if orphan := db.execute("PRAGMA foreign_key_check").fetchone():
            raise Damaged(path, f"a row of {orphan[0]} refers to a missing row of {orphan[2]}")
    return version
