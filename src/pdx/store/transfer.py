"""Moving whole databases in and out of a box: backup, restore and import."""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from pdx.domain.errors import FsError, Invalid, NotFound, UserError
from pdx.store.connection import Damaged, connect, explained, sibling
from pdx.store.db import Store
from pdx.store.maintenance import copies, migrate
from pdx.system.files import private_dir

if TYPE_CHECKING:
    from pdx.store.maintenance.original.importer import Imported

# The files that hold data. The -shm file is only an index of the WAL.
_PARTS = ("", "-wal", "-journal")


def backup(store: Store, file: Path, *, overwrite: bool = False) -> int:
    """Copy the store as of one moment, while others write. Returns its number of tasks."""
    _refuse_own_file(file, store.path)
    if file.is_dir() or not file.parent.is_dir():
        raise Invalid(f"Cannot write a backup at {file}. Name a file in a directory that exists.")
    if file.exists() and not (overwrite and file.is_file()):
        raise Invalid(f"{file} already exists. Choose another name, or pass --force to replace it.")
    with store.read() as tx:
        _check_integrity(tx.db, store.path)
        with explained(file):
            copies.snapshot(tx.db, file)
        return int(tx.value("SELECT count(*) FROM tasks"))


def restore(file: Path, path: Path) -> Path | None:
    """Make `file` the database at `path`. Returns where the one that it replaced was put."""
    with _private_copy(file, path) as (copy, _), explained(path):
        # Opening the copy migrates it, so the box's own file changes once, to its final form.
        with closing(migrate.open_current(copy, create=False)) as wanted, copies.exclusive(path):
            kept = copies.backup_name(path, "replaced", file) if _parts(path) else None
            if kept and _can_take(path, wanted):
                with closing(connect(path)) as current:
                    copies.snapshot(current, kept)
                    copies.overwrite(current, wanted)
            else:
                if kept:
                    _copy_parts(path, kept)
                copies.snapshot(wanted, path)
        migrate.open_current(path, create=False).close()
        return kept


def import_original(store: Store, file: Path) -> "Imported":
    """Add an original database to the store, in one transaction."""
    from pdx.store.maintenance.original import importer
    from pdx.store.maintenance.original.source import Source

    advice = "If the original made it, just run `pdx open`, which backs it up and imports it."
    _refuse_own_file(file, store.path, advice)
    with _private_copy(file, store.path) as (copy, version):
        if version != migrate.ORIGINAL:
            raise Invalid(
                f"{file} is one of this program's own databases, not the original's. "
                "To put it in place of the box's, use `pdx restore FILE`."
            )
        with explained(file), closing(connect(copy)) as source, store.write() as tx:
            return importer.add(tx, Source(source, file))


def require_file(file: Path) -> None:
    if not file.is_file():
        raise NotFound(f"There is no file at {file}. Give the path of a database.")


@contextmanager
def _private_copy(file: Path, path: Path) -> Iterator[tuple[Path, int]]:
    """A checked copy and its schema version. SQLite would write beside a file it only reads."""
    require_file(file)
    _refuse_own_file(file, path)
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=private_dir(path.parent)) as folder:
        copy = Path(folder) / "copy.sqlite"
        before = _fingerprint(file)
        _copy_parts(file, copy)
        if _fingerprint(file) != before:
            raise FsError(f"{file} changed while it was read. Close the box that uses it first.")
        try:
            with explained(file), closing(connect(copy)) as db:
                version = migrate.version_of(db, file)
                _check_integrity(db, file)
        except Damaged as error:
            raise Invalid(
                f"{file} is not a sound Pithos database ({error.cause}). "
                "Nothing was changed. Choose another file."
            ) from None
        yield copy, version


def _can_take(path: Path, wanted: sqlite3.Connection) -> bool:
    """Whether SQLite can rewrite the file, which is safe even if an agent still has it open."""
    if not path.is_file() or not path.stat().st_size:
        return False
    try:
        with explained(path), closing(connect(path, read_only=True)) as db:
            migrate.version_of(db, path)
            _check_integrity(db, path)
            sizes = {one.execute("PRAGMA page_size").fetchone()[0] for one in (db, wanted)}
    except (Damaged, UserError):
        return False
    return len(sizes) == 1


def _check_integrity(db: sqlite3.Connection, path: Path) -> None:
    if (finding := db.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
        raise Damaged(path, " ".join(finding.split()))


def _refuse_own_file(file: Path, path: Path, advice: str = "Name another file.") -> None:
    own = [sibling(path, suffix) for suffix in (*_PARTS, "-shm", ".lock")]
    if file.resolve() in own or (file.exists() and path.exists() and file.samefile(path)):
        raise Invalid(f"{file} is part of this box's own database. {advice}")


def _parts(path: Path) -> list[str]:
    return [suffix for suffix in _PARTS if sibling(path, suffix).is_file()]


def _fingerprint(path: Path) -> list[tuple[int, int]]:
    found = [sibling(path, suffix).stat() for suffix in _parts(path)]
    return [(part.st_size, part.st_mtime_ns) for part in found]


def _copy_parts(source: Path, target: Path) -> None:
    for suffix in _parts(source):
        sibling(target, suffix).touch(0o600)
        shutil.copyfile(sibling(source, suffix), sibling(target, suffix))
