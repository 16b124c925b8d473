from dataclasses import asdict
from typing import Annotated

import typer

from pdx.cli.shared import output
from pdx.cli.shared.opening import ready_store
from pdx.store import transfer
from pdx.system.files import absolute


def command(
    file: Annotated[str, typer.Argument(metavar="FILE", help="The original's pithos.sqlite.")],
    as_json: output.Json = False,
) -> None:
    """Bring in the database of the original Pandora's Box.

    All of it is added to this box, or none of it. FILE is left as it is. Tasks that were queued
    or held there are queued here.

    Example:
      pdx import ~/old-pdx/pithos.sqlite
    """
    source = absolute(file)
    transfer.require_file(source)
    imported = transfer.import_original(ready_store(), source)
    if as_json:
        output.ok(file=str(source), **asdict(imported))
        return
    output.say(f"Imported {source}")
    for table in ("tasks", "artifacts", "runs", "events", "scopes"):
        output.say(f"  {table:<10}{imported.counts[table]:>9,}")
    if imported.merged_scopes:
        output.say(f"Scopes merged with another spelling of their path: {imported.merged_scopes}")
    if imported.requeued_task_ids:
        output.say(f"Held there, and queued again here: {', '.join(imported.requeued_task_ids)}")
    if imported.unknown_tables:
        output.say(f"Left out, as tables that are not known: {', '.join(imported.unknown_tables)}")
