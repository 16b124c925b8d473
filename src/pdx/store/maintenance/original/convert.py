"""Turns an original database into a store of ours, where it lies."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path

from pdx.domain.errors import UserError
from pdx.domain.roles import Rules
from pdx.store import migrations
from pdx.store.connection import connect
from pdx.store.maintenance import copies
from pdx.store.maintenance.original import importer
from pdx.store.maintenance.original.source import Source
from pdx.store.transaction import Tx
from pdx.system import sockets
from pdx.system.masking import known
from pdx.system.paths import CONTROL_SOCKET


def in_place(db: sqlite3.Connection, path: Path) -> None:
    """The new store is built aside, so a failure leaves the file as it was."""
    _refuse_while_open(path)
    with copies.draft_beside(path) as draft:
        migrations.build(draft, page_size=db.execute("PRAGMA page_size").fetchone()[0])
        with closing(connect(draft)) as converted:
            converted.execute("BEGIN")
            # History is taken as it is, so no rule is consulted.
            tx = Tx(converted, time.time(), lambda: Rules({}), lambda: known.mask(path.parent))
            importer.add(tx, Source(db, path))
            converted.commit()
            copies.snapshot(db, copies.backup_name(path, "original"))
            copies.overwrite(db, converted)


def _refuse_while_open(path: Path) -> None:
    """Our daemon converts before it listens, so whoever listens now is the original's."""
    try:
        sockets.connect(path.with_name(CONTROL_SOCKET), timeout=2).close()
    except OSError:
        return
    raise UserError(
        f"The original Pandora's Box is still open on {path}, and could not read it once it is "
        "imported. Nothing was changed. Close it with its own `pdx close`, or end its tmux "
        "sessions, and try again."
    )
