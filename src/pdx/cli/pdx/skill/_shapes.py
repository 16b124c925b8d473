"""What the skill commands print, as JSON and in words."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, TypedDict

import typer

from pdx.cli.shared import context

if TYPE_CHECKING:
    from pdx.config.load import Config
    from pdx.skills.catalogue import Skill
    from pdx.skills.versions import Version

Name = Annotated[str, typer.Argument(metavar="NAME", help="A skill's name, or the start of it.")]


class UsesShape(TypedDict):
    # Runs that were given the skill, on a harness that reports its tool calls.
    given: int
    # Those of them that loaded it. Null while there are none to count.
    used: int | None
    # Runs on any other harness.
    unknown: int
    last_used_at: str | None


class SkillShape(TypedDict):
    name: str
    path: str
    description: str
    # From its audience.toml. Null repos are every scope.
    roles: list[str]
    repos: list[str] | None
    # The lines of agents.toml that name it.
    named_at: list[str]
    # All of that, in words.
    given_to: str
    uses: UsesShape
    problem: str | None


class VersionShape(TypedDict):
    version: int
    commit: str
    created_at: str
    # hand, approved or rollback
    origin: str
    summary: str
    detail: str


def version_shape(version: "Version") -> VersionShape:
    return {
        "version": version.number,
        "commit": version.commit,
        "created_at": version.created_at,
        "origin": version.origin,
        "summary": version.summary,
        "detail": version.detail,
    }


def skill_shapes(skills: Sequence["Skill"]) -> list[SkillShape]:
    from pdx.skills import catalogue

    config, counted = context.config(), uses([each.name for each in skills])
    return [
        {
            "name": each.name,
            "path": str(each.folder),
            "description": each.description,
            "roles": list(each.audience.roles) if each.audience else [],
            "repos": _repos(each),
            "named_at": [line.source for line in catalogue.mentions(config, each.name)],
            "given_to": _given_to(config, each),
            "uses": counted[each.name],
            "problem": each.problem or _unknown_role(config, each),
        }
        for each in skills
    ]


def uses(names: Sequence[str]) -> dict[str, UsesShape]:
    from pdx.config.harnesses import declared
    from pdx.store.records import skill_uses

    found = {name: UsesShape(given=0, used=None, unknown=0, last_used_at=None) for name in names}
    if not context.paths().database.exists():
        return found
    with context.store().read() as tx:
        tallies = [each for each in skill_uses.tallies(tx) if each.skill in found]
    reporting = {kind for kind, each in declared().items() if each.gated}
    for tally in tallies:
        shape = found[tally.skill]
        # A harness that reports only some calls can show a use, but never that there was none.
        seen = tally.given if tally.harness_kind in reporting else tally.used
        shape["unknown"] += tally.given - seen
        if seen:
            shape["given"] += seen
            shape["used"] = (shape["used"] or 0) + tally.used
            moments = filter(None, (shape["last_used_at"], tally.last_used_at))
            shape["last_used_at"] = max(moments, default=None)
    return found


def used_in(shape: UsesShape) -> str:
    from pdx.views.overview.phrases import count

    if shape["used"] is None:
        return "unknown" if shape["unknown"] else "no run counted"
    counted = f"{shape['used']:,} of {count(shape['given'], 'run')}"
    return f"{counted}, {shape['unknown']:,} more unknown" if shape["unknown"] else counted


def _repos(skill: "Skill") -> list[str] | None:
    if not skill.audience:
        return []
    return None if skill.audience.repos is None else skill.audience.places


def _given_to(config: "Config", skill: "Skill") -> str:
    from pdx.skills import catalogue
    from pdx.views.overview.phrases import place

    lines = [each for each in catalogue.mentions(config, skill.name) if each.operation != "remove"]
    said = [f"{each.role or 'every role'}{' by a rule' * bool(each.rule)}" for each in lines]
    if (audience := skill.audience) and audience.roles and audience.repos != ():
        where = f" in {', '.join(map(place, audience.places))}" if audience.repos else ""
        said.append(f"{', '.join(audience.roles)}{where}")
    return "; ".join(dict.fromkeys(said)) or "nobody"


def _unknown_role(config: "Config", skill: "Skill") -> str | None:
    from pdx.config.agents import audiences
    from pdx.domain.text import nearest

    known = list(config.settings.brains)
    for role in skill.audience.roles if skill.audience else ():
        if role not in known:
            file = skill.folder / audiences.FILE
            return f"{file} names {role!r}, which is not a role. {nearest(role, known)}"
    return None
