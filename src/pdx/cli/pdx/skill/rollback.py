import shlex
from typing import Annotated, TypedDict

import typer

from pdx.cli.pdx.skill._shapes import Name, VersionShape, version_shape
from pdx.cli.shared import context, output
from pdx.cli.shared.caller import require_person


class Answer(TypedDict):
    name: str
    # The version that the rollback added.
    version: VersionShape
    # The one that it went back to. 0 is the time before the first.
    restores: int | None
    removed: bool


def command(
    name: Name,
    to: Annotated[
        int | None,
        typer.Option(
            metavar="VERSION", help="Defaults to the version before. 0 removes the skill."
        ),
    ] = None,
    as_json: output.Json = False,
) -> None:
    """Put a skill back as it was.

    Rolling back the approval that made a skill removes it. A rollback is a version too, so nothing
    is lost. A second one goes one step further back. Only a person may run it.

    Example:
      pdx skill rollback release-notes --to 2
    """
    from pdx.config.agents import audiences
    from pdx.skills import versions

    require_person("roll a skill back")
    paths = context.paths()
    name = versions.named(paths, name)
    added = versions.roll_back(paths, name, to)
    removed = paths.skills / name not in audiences.folders(paths)
    if as_json:
        shape = version_shape(added)
        output.ok(**Answer(name=name, version=shape, restores=added.restores, removed=removed))
        return
    done = f"Removed {name}" if removed else f"{name} is as it was in version {added.restores}"
    output.say(
        f"{done}, from the next run on.\n"
        f"To undo it: pdx skill rollback {shlex.quote(name)} --to {added.number - 1}"
    )
