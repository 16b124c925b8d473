"""Turns an original database into a store of ours, where it lies."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path

from pdx.domain.roles import Rules
from pdx.store import copies, migrate
from pdx.store.connection import connect
from pdx.store.db import Tx
from pdx.store.original import importer
from pdx.store.original.source import Source


def in_place(db: sqlite3.Connection, path: Path) -> None:
    """The new store is built aside, so a failure leaves the file as it was."""
    with copies.draft_beside(path) as draft:
        migrate.build(draft, page_size=db.execute("PRAGMA page_size").fetchone()[0])
        with closing(connect(draft)) as converted:
            converted.execute("BEGIN")
            # History is taken as it is, so no rule is consulted.
            importer.add(Tx(converted, time.time(), lambda: Rules({})), Source(db, path))
            converted.commit()
            copies.snapshot(db, copies.backup_name(path, "original"))
            copies.overwrite(db, converted)
