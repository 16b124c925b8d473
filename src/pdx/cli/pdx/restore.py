import os
from typing import Annotated, TypedDict

import typer

from pdx.cli.shared import context, output
from pdx.domain.errors import UserError
from pdx.store import transfer
from pdx.system.files import absolute, private_dir
from pdx.system.locks import try_lock


class Answer(TypedDict):
    file: str
    previous: str | None


def command(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A copy made by `pdx backup`.")],
    as_json: output.Json = False,
) -> None:
    """Put a backup in place of the box's database.

    The box must be closed. The database that it replaces is kept in the data dir's backups/.

    Example:
      pdx restore ~/backups/pdx-friday.sqlite
    """
    paths, source = context.paths(), absolute(file)
    transfer.require_file(source)
    private_dir(paths.data)
    # Holding the daemon's lock also keeps the box from opening halfway through.
    lock = try_lock(paths.lock)
    if lock is None:
        raise UserError("The box is open, so its database is in use. Run `pdx close` first.")
    try:
        kept = transfer.restore(source, paths.database)
    finally:
        os.close(lock)
    if as_json:
        output.ok(**Answer(file=str(source), previous=str(kept) if kept else None))
        return
    output.say(f"Restored {source}")
    if kept:
        output.say(f"The database that it replaced is kept at {kept}")
