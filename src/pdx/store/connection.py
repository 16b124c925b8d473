"""Opening a SQLite file, and saying in plain words why SQLite refused."""

import gc
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache
from operator import methodcaller
from pathlib import Path

from pdx.domain.errors import FsError, Invalid, PdxError, UserError
from pdx.system.requirements import FLOORS, needs

BUSY_SECONDS = 30.0
SQLITE_VERSION = sqlite3.sqlite_version
SQLITE_CURE = (
    "SQLite comes with Python, so install the box on another Python. In your checkout of "
    "Pandora's Box, run: UV_MANAGED_PYTHON=1 make local"
)
# A build of SQLite may leave these out.
_PROBES = {"FTS5": "SELECT fts5_source_id()", "JSON": "SELECT json('1')"}


class Damaged(FsError):
    def __init__(self, path: Path, cause: object) -> None:
        super().__init__(
            f"The database {path} is damaged ({cause}). It was left as it is. "
            "Bring back a backup with `pdx restore FILE`."
        )
        self.cause = cause


@cache
def sqlite_fault() -> str | None:
    """Why this Python's SQLite cannot hold a store, if it cannot."""
    found = f"SQLite {SQLITE_VERSION}, which {sys.executable} uses,"
    if sqlite3.sqlite_version_info < FLOORS["SQLite"]:
        return f"{found} is too old. {needs('SQLite')}"
    with closing(sqlite3.connect(":memory:")) as db:
        for feature, probe in _PROBES.items():
            try:
                db.execute(probe)
            except sqlite3.OperationalError:
                return f"{found} was built without {feature}. The box needs it."
    return None


def require_sqlite() -> None:
    if fault := sqlite_fault():
        raise UserError(f"{fault} {SQLITE_CURE}")


def connect(
    path: Path, *, read_only: bool = False, busy_seconds: float = BUSY_SECONDS
) -> sqlite3.Connection:
    """Open a file that exists. This never makes one."""
    require_sqlite()
    uri = f"{path.absolute().as_uri()}?mode={'ro' if read_only else 'rw'}"
    db = sqlite3.connect(
        uri, uri=True, timeout=busy_seconds, isolation_level=None, check_same_thread=False
    )
    db.row_factory = sqlite3.Row
    # A path may hold bytes that are not UTF-8, and has to come back as it went in.
    db.text_factory = methodcaller("decode", "utf-8", "surrogateescape")
    try:
        db.executescript(
            "PRAGMA synchronous=FULL; PRAGMA foreign_keys=ON; PRAGMA journal_size_limit=8388608;"
            # On macOS a plain fsync leaves the data in the drive's cache. Elsewhere these are idle.
            "PRAGMA fullfsync=ON; PRAGMA checkpoint_fullfsync=ON;"
        )
    except BaseException:
        db.close()
        raise
    return db


def close_all() -> None:
    """For a process that skips Python's own shutdown. The last connection folds the WAL in."""
    for thing in gc.get_objects():
        if type(thing) is sqlite3.Connection:
            with suppress(sqlite3.Error):
                thing.close()


def sibling(path: Path, suffix: str) -> Path:
    """A file that SQLite, or the store, keeps beside a database."""
    real = path.resolve()
    return real.with_name(real.name + suffix)


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise _explain(error, path) from error


def _explain(error: sqlite3.Error, path: Path) -> PdxError:
    match getattr(error, "sqlite_errorcode", 0) & 0xFF:
        case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_NOTADB:
            return Damaged(path, error)
        case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED | sqlite3.SQLITE_PROTOCOL:
            return FsError(
                f"The database {path} is locked by another program, so nothing was saved. "
                "Close whatever holds it, such as a sqlite3 shell, and try again."
            )
        case sqlite3.SQLITE_FULL:
            return FsError(
                f"The disk that holds {path} is full, so nothing was saved. "
                "Free some space and try again."
            )
        case sqlite3.SQLITE_IOERR:
            return FsError(
                f"The disk refused a read or a write of {path} ({error}), so nothing was saved. "
                "It may be full, over a quota or failing. Free some space and try again."
            )
        case sqlite3.SQLITE_READONLY | sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_PERM:
            return FsError(
                f"Cannot use the database {path} ({error}). "
                "Check that you may read and write the file and its directory."
            )
        case sqlite3.SQLITE_TOOBIG:
            return Invalid("A value is too large for the database. Shorten it.")
    return PdxError(f"The database {path} refused an operation ({error}). Nothing was saved.")
