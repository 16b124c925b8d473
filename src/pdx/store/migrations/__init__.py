"""Runs the Alembic migrations in `versions/`.

A migration is `NNNN_name.py` with an `upgrade()` of Alembic operations. Its number is the schema
version, which the file keeps in `user_version`, where reading it needs no Alembic.
"""

import os
import sqlite3
from collections.abc import Callable
from contextlib import closing
from functools import cache
from importlib import import_module
from pathlib import Path

from pdx.store.connection import connect

# The outcome of the migrations. Importing Alembic would take longer than the rest of `pdx init`.
SCHEMA = Path(__path__[0], "schema.sql")


@cache
def steps() -> tuple[tuple[int, str], ...]:
    """Each migration's version and module, in order."""
    names = sorted(os.listdir(os.path.join(__path__[0], "versions")))
    return tuple(
        (int(name[:4]), f"{__name__}.versions.{name.removesuffix('.py')}")
        for name in names
        if name[:4].isdigit() and name.endswith(".py")
    )


def head() -> int:
    return steps()[-1][0]


def build(draft: Path, page_size: int = 4096, *, from_saved: bool = False) -> None:
    """Turn an empty file into an empty store."""
    with closing(connect(draft)) as db:
        db.execute(f"PRAGMA page_size={page_size}")
        if from_saved:
            db.executescript(f"PRAGMA foreign_keys=OFF; BEGIN; {SCHEMA.read_text('utf-8')} COMMIT;")
        if db.execute("PRAGMA user_version").fetchone()[0] < head():
            upgrade(db)
        db.execute("PRAGMA journal_mode=WAL")


def upgrade(
    db: sqlite3.Connection, target: int | None = None, then: Callable[[], None] = lambda: None
) -> None:
    """Apply every missing migration and run `then`, all in one transaction."""
    from alembic.migration import MigrationContext
    from alembic.operations import Operations
    from sqlalchemy import StaticPool, create_engine
    from sqlalchemy.exc import DBAPIError

    # Rebuilding a table drops it for a moment, which its children would refuse.
    db.execute("PRAGMA foreign_keys=OFF")
    engine = create_engine("sqlite://", creator=lambda: db, poolclass=StaticPool)
    try:
        with engine.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            current = db.execute("PRAGMA user_version").fetchone()[0]
            with Operations.context(MigrationContext.configure(connection)):
                for version, module in steps():
                    if current < version <= (target or head()):
                        import_module(module).upgrade()
                        db.execute(f"PRAGMA user_version={version}")
            then()
    except DBAPIError as error:
        raise (error.orig or error) from None
    finally:
        db.execute("PRAGMA foreign_keys=ON")
