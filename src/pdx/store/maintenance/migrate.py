"""Brings a file to this version's schema, or refuses it untouched."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path

from pdx.domain.errors import FsError, UserError
from pdx.domain.roles import Rules
from pdx.domain.text import one_line
from pdx.store import migrations
from pdx.store.connection import BUSY_SECONDS, Damaged, connect, sibling
from pdx.store.maintenance import copies
from pdx.store.searching import chain_summaries, search_index
from pdx.store.transaction import Tx
from pdx.system.files import private_dir

# The original Pandora's Box never set a schema version.
ORIGINAL = 0
# The first version with a search index and summaries of chains.
_SEARCHABLE = 6


def open_current(
    path: Path, *, create: bool, busy_seconds: float = BUSY_SECONDS
) -> sqlite3.Connection:
    """A connection to a store of the current version, made or migrated first if need be."""
    if create and _size(path) == 0:
        _create(path)
    if path.exists() and _size(sibling(path, "-wal")):
        # Closing a writable connection would fold the WAL into a file that we may yet refuse.
        with closing(_connect(path, busy_seconds, read_only=True)) as probe:
            version_of(probe, path)
    db = _connect(path, busy_seconds)
    try:
        version = version_of(db, path)
        if ORIGINAL < version < migrations.head():
            from pdx.store.maintenance import handover

            handover.before_migrating(path)
        if version != migrations.head() or not _in_wal_mode(db):
            with copies.exclusive(path):
                _bring_up_to_date(db, path)
    except BaseException:
        db.close()
        raise
    return db


def rehearse(path: Path) -> None:
    """Migrate a copy, to learn whether there is room for one and whether the migration works."""
    with closing(_connect(path, BUSY_SECONDS, read_only=True)) as db:
        if not ORIGINAL < (version := version_of(db, path)) < migrations.head():
            return
        try:
            with (
                copies.exclusive(path),
                copies.draft_beside(path) as draft,
                closing(connect(draft)) as copy,
            ):
                copies.overwrite(copy, db)
                migrations.upgrade(copy, then=lambda: _fill_derived(copy, version))
        except Exception as error:
            raise FsError(
                f"A copy of {path} could not be migrated: {one_line(str(error), 300)}. "
                "The database was left as it is. Fix that, then run: pdx open"
            ) from error


def version_of(db: sqlite3.Connection, path: Path) -> int:
    """The schema version of a file that this version can use. Any other file is refused."""
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if version > migrations.head():
        raise UserError(
            f"The database {path} was written by a newer Pandora's Box (schema {version}; this "
            f"one knows {migrations.head()}). It was left as it is. Upgrade, or go back to an "
            "older backup with `pdx restore FILE`."
        )
    # SQLite notices missing pages, but not a last page that is cut short.
    page_size = db.execute("PRAGMA page_size").fetchone()[0]
    if not _size(sibling(path, "-wal")) and _size(path) % page_size:
        raise Damaged(path, "the file is cut short")
    core = "SELECT count(*) FROM sqlite_master WHERE name IN ('scopes', 'runs', 'tasks')"
    if version < 0 or db.execute(core).fetchone()[0] != 3:
        raise Damaged(path, "it holds no Pithos tables")
    return version


def _connect(path: Path, busy_seconds: float, read_only: bool = False) -> sqlite3.Connection:
    if not path.exists():
        raise UserError(
            f"There is no database at {path}. Make one with `pdx init` or `pithos init`."
        )
    if not path.is_file():
        raise FsError(f"{path} is not a file, so it cannot be the database. Choose another path.")
    # SQLite would take an empty file for a new database, and delete its WAL.
    if _size(path) == 0:
        raise Damaged(path, "the file is empty")
    return connect(path, read_only=read_only, busy_seconds=busy_seconds)


def _create(path: Path) -> None:
    private_dir(path.parent)
    with copies.exclusive(path):
        # An empty file, as from mktemp, may become a store, unless it has been one before.
        mark = sibling(path, ".lock")
        if path.exists() and (_size(path) or _size(mark) or not path.is_file()):
            return
        with copies.draft_beside(path) as draft:
            migrations.build(draft, from_saved=True)
            copies.publish(draft, path)
        mark.write_text("A store was made here.\n")


def _bring_up_to_date(db: sqlite3.Connection, path: Path) -> None:
    version = version_of(db, path)
    if version == ORIGINAL:
        from pdx.store.maintenance.original.convert import in_place

        in_place(db, path)
    elif version < migrations.head():
        copies.snapshot(db, copies.backup_name(path, f"schema-{version}"))
        migrations.upgrade(db, then=lambda: _fill_derived(db, version))
    for file in (path, sibling(path, "-wal"), sibling(path, "-shm")):
        if file.exists():
            file.chmod(0o600)
    db.execute("PRAGMA journal_mode=WAL")


def _fill_derived(db: sqlite3.Connection, old_version: int) -> None:
    """Today's code fills the tables that are worked out from others, once the schema is today's."""
    if old_version < _SEARCHABLE:
        tx = Tx(db, time.time(), lambda: Rules({}))
        search_index.add_missing(tx)
        chain_summaries.add_missing(tx)


def _in_wal_mode(db: sqlite3.Connection) -> bool:
    return bool(db.execute("PRAGMA journal_mode").fetchone()[0] == "wal")


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except (FileNotFoundError, NotADirectoryError):
        return 0
