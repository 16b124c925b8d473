from typing import TypedDict

from pdx.cli.pdx.skill._shapes import SkillShape, skill_shapes, used_in
from pdx.cli.shared import context, output, table


class Answer(TypedDict):
    skills: list[SkillShape]
    # Names that only the history still has.
    removed: list[str]


def command(as_json: output.Json = False) -> None:
    """List the skills, with who gets each and how often it was used.

    Example:
      pdx skill list
    """
    from pdx.domain.errors import FsError
    from pdx.domain.text import one_line
    from pdx.skills import catalogue, versions

    paths = context.paths()
    skills, notes = skill_shapes(catalogue.every(paths)), []
    versions.save_edits(paths, [each["name"] for each in skills])
    try:
        removed = versions.removed(paths)
    except FsError as error:
        removed, notes = [], [error.message]
    if as_json:
        output.ok(**Answer(skills=skills, removed=removed))
        return
    rows = [[it["name"], used_in(it["uses"]), it["given_to"], it["description"]] for it in skills]
    if rows:
        table.show(["skill", "used in", "given to", "description"], rows)
    else:
        output.say(f"There are no skills. A skill is a folder with a SKILL.md, in {paths.skills}")
    notes += [each["problem"] for each in skills if each["problem"]]
    if strays := [each for each in catalogue.strays(paths) if each not in removed]:
        notes.append(f"Left out, for want of a SKILL.md inside: {', '.join(strays)}")
    if removed:
        notes.append(f"Removed, and kept in the history: {', '.join(removed)}")
    if notes:
        output.say("\n".join(["", *map(one_line, notes)]))
