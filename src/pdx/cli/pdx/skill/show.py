from typing import Annotated, TypedDict

import typer

from pdx.cli.pdx.skill._shapes import Name, SkillShape, skill_shapes, used_in
from pdx.cli.shared import context, output
from pdx.domain.errors import NotFound


class Answer(TypedDict):
    # As it is now. Null if it has been removed.
    skill: SkillShape | None
    # Null unless one was asked for.
    version: int | None
    text: str
    files: list[str]


def command(
    name: Name,
    version: Annotated[
        int | None, typer.Option("--at", metavar="VERSION", help="Show an earlier version.")
    ] = None,
    as_json: output.Json = False,
) -> None:
    """Show a skill's text and files, who gets it, and how often it was used.

    Example:
      pdx skill show release-notes --at 2
    """
    from pdx.config.agents import audiences
    from pdx.skills import catalogue, disk, versions
    from pdx.system.text import decode

    paths = context.paths()
    name = versions.named(paths, name)
    folder = paths.skills / name
    now = catalogue.read(folder) if folder in audiences.folders(paths) else None
    if version is not None:
        then = versions.files(paths, name, version)
        if audiences.MANIFEST not in then:
            raise NotFound(f"Version {version} removed {name}. Name an earlier one.")
        text, files = decode(then[audiences.MANIFEST].data, f"Version {version}"), list(then)
    elif now:
        versions.save_edits(paths, [name])
        text, files = now.text, disk.names(folder)
    else:
        raise NotFound(
            f"{name} has been removed. See its versions with `pdx skill history`, and show one "
            "with --at."
        )
    shape = skill_shapes([now])[0] if now else None
    if as_json:
        output.ok(**Answer(skill=shape, version=version, text=text, files=files))
        return
    title = name if version is None else f"{name}, version {version}"
    facts = _facts(shape) if shape and version is None else {}
    _print(title, facts | {"Files": ", ".join(files)}, text)


def _facts(shape: SkillShape) -> dict[str, str | None]:
    from pdx.views.overview.phrases import clock, place

    last = shape["uses"]["last_used_at"]
    return {
        "Problem": shape["problem"],
        "Given to": shape["given_to"],
        "Used in": used_in(shape["uses"]),
        "Last used": last and clock(last),
        "Folder": place(shape["path"]),
    }


def _print(title: str, facts: dict[str, str | None], text: str) -> None:
    from pdx.domain.text import one_line

    print(output.paint(one_line(title), "bold"))
    lines = [f"{label:<11}{one_line(fact, 1000)}" for label, fact in facts.items() if fact]
    output.say("\n".join([*lines, "", text]).rstrip())
