from typing import Annotated, TypedDict

import typer

from pdx.cli.shared import context, output
from pdx.store import transfer
from pdx.system.files import absolute


class Answer(TypedDict):
    file: str
    task_count: int
    bytes: int


def command(
    file: Annotated[str, typer.Argument(metavar="FILE", help="Where to write the copy.")],
    force: Annotated[bool, typer.Option("--force", help="Replace FILE if it exists.")] = False,
    as_json: output.Json = False,
) -> None:
    """Copy the box's database to one file.

    It is safe while the box is open. The copy holds everything acknowledged before it began.

    Example:
      pdx backup ~/backups/pdx-friday.sqlite
    """
    target = absolute(file)
    count = transfer.backup(context.store(), target, overwrite=force)
    if as_json:
        output.ok(**Answer(file=str(target), task_count=count, bytes=target.stat().st_size))
    else:
        output.say(f"Backed up {count:,} task{'' if count == 1 else 's'} to {target}")
