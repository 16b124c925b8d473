from typing import Annotated, TypedDict

import typer

from pdx.cli.shared import output
from pdx.cli.shared.opening import ready_store
from pdx.domain.errors import Invalid
from pdx.system.files import absolute

_NAMED = 10


class Answer(TypedDict):
    directory: str
    created: int
    updated: int
    unchanged: int
    skipped: list[str]


def command(
    directory: Annotated[str, typer.Argument(metavar="DIR", help="Made if it is missing.")],
    as_json: output.Json = False,
) -> None:
    """Write chains, tasks and artifacts as linked Markdown.

    The folder suits git and Obsidian. A later export rewrites only the pages that changed. It
    deletes nothing, and leaves alone any file that it did not write or that you have edited.

    Example:
      pdx export ~/notes/box
    """
    from pdx.views.export import folder, pages

    if not directory:
        raise Invalid("The directory is empty text. Name one, such as: pdx export notes")
    target = absolute(directory)
    with ready_store().read() as tx:
        written = folder.write(pages.every(tx), target)
    if as_json:
        answer = Answer(
            directory=str(target),
            created=written.created,
            updated=written.updated,
            unchanged=written.unchanged,
            skipped=written.skipped,
        )
        output.ok(**answer)
        return
    output.say(
        f"Exported to {target}: {written.created:,} new, {written.updated:,} updated, "
        f"{written.unchanged:,} unchanged."
    )
    if written.skipped:
        output.say(
            f"Left {len(written.skipped):,} alone, as edited or not written by an export. "
            "Remove one to have it written:"
        )
        output.say("\n".join(f"  {path}" for path in written.skipped[:_NAMED]))
        if len(written.skipped) > _NAMED:
            output.say("  … --json lists the rest.")
