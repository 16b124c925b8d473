from pathlib import Path
from typing import Annotated

from typer import Option

from pdx.cli.shared import context, output
from pdx.domain.errors import UserError
from pdx.store.db import Store
from pdx.system.files import private_dir
from pdx.system.locks import is_locked


def command(
    fresh: Annotated[
        bool, Option("--fresh", help="Delete the database first, with all its history.")
    ] = False,
) -> None:
    """Create the store, or bring it up to date.

    The store is the file that PITHOS_DB names, or else the box's own.

    Example:
      pithos init
    """
    database = context.pithos_database()
    if fresh:
        _delete(database)
    private_dir(database.parent)
    store = Store(database, context.pithos_rules, create=True)
    try:
        store.open()
    finally:
        store.close()
    output.ok()


def _delete(database: Path) -> None:
    box = context.pithos_box()
    if box and is_locked(box.lock):
        raise UserError(f"The box that uses {database} is open. Run `pdx close` first.")
    for suffix in ("", "-wal", "-shm"):
        Path(f"{database}{suffix}").unlink(missing_ok=True)
