from typing import Annotated, TypedDict

import typer

from pdx.cli.shared import output
from pdx.cli.shared.opening import ready_store
from pdx.store import transfer
from pdx.system.files import absolute


class Answer(TypedDict):
    file: str
    counts: dict[str, int]
    merged_scopes: int
    requeued_task_ids: list[str]
    unknown_tables: list[str]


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
        answer = Answer(
            file=str(source),
            counts=imported.counts,
            merged_scopes=imported.merged_scopes,
            requeued_task_ids=imported.requeued_task_ids,
            unknown_tables=imported.unknown_tables,
        )
        output.ok(**answer)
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
