from typing import Annotated, TypedDict

import typer

from pdx.cli.pdx.skill._shapes import Name, UsesShape, VersionShape, used_in, uses, version_shape
from pdx.cli.shared import context, output, table


class Answer(TypedDict):
    name: str
    # Newest first.
    versions: list[VersionShape]
    # One for each version, with --patch.
    patches: list[str]
    uses: UsesShape


def command(
    name: Name,
    patch: Annotated[bool, typer.Option("--patch", help="Show what each one changed.")] = False,
    as_json: output.Json = False,
) -> None:
    """List a skill's versions, newest first.

    What you have changed by hand since the last one is saved as a version first.

    Example:
      pdx skill history release-notes --patch
    """
    from pdx.domain.text import one_line
    from pdx.skills import versions
    from pdx.views.overview.phrases import clock

    paths = context.paths()
    name = versions.named(paths, name)
    found, counted = versions.of(paths, name)[::-1], uses([name])[name]
    patches = [versions.patch(paths, name, each) for each in found] if patch else []
    if as_json:
        shapes = list(map(version_shape, found))
        output.ok(**Answer(name=name, versions=shapes, patches=patches, uses=counted))
        return
    for each, changed in zip(found, patches, strict=False):
        heading = f"Version {each.number}, {clock(each.created_at)}: {each.summary}"
        print(output.paint(one_line(heading), "bold"))
        output.say(f"\n{each.detail}\n" if each.detail else "")
        output.patch(f"{changed}\n")
    if not patch:
        rows = [[str(each.number), clock(each.created_at), each.summary] for each in found]
        table.show(["version", "saved", "change"], rows)
        print()
    output.say(f"Used in: {used_in(counted)}")
