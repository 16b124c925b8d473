"""One skill's versions, numbered from 1, and going back to one of them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from pdx.config.agents import audiences
from pdx.config.agents.audiences import MANIFEST
from pdx.config.load import effective
from pdx.domain.errors import NotFound, PdxError, UserError
from pdx.domain.text import nearest
from pdx.domain.times import stamp
from pdx.skills import catalogue, history, repository
from pdx.skills.repository import File, Repository
from pdx.system.paths import Paths


@dataclass(frozen=True)
class Version:
    number: int
    commit: str
    created_at: str
    origin: str
    summary: str
    # Such as the evidence for an approved change.
    detail: str
    # For a rollback, the version that it went back to. 0 is the time before the first.
    restores: int | None


def removed(paths: Paths) -> list[str]:
    """The names of the skills that only the history still has."""
    if not paths.skill_history.exists():
        return []
    with repository.opened(paths) as kept:
        names = {name.split("/")[1] for name in kept.ever_held("skills") if name.count("/") > 1}
    return sorted(names - {each.name for each in audiences.folders(paths)})


def named(paths: Paths, spelling: str) -> str:
    """The skill of this name, or else the only one whose name starts so."""
    names = [each.name for each in audiences.folders(paths)]
    if spelling not in names:
        names += removed(paths)
    starting = [each for each in names if spelling and each.startswith(spelling)]
    if spelling in names or len(starting) == 1:
        return spelling if spelling in names else starting[0]
    hint = nearest(spelling, starting or names) or f"A skill is a folder in {paths.skills}."
    raise NotFound(f"There is no skill {spelling!r}. {hint}")


def of(paths: Paths, name: str) -> list[Version]:
    """Oldest first. What was done by hand since the last one becomes a version now."""
    with repository.opened(paths) as kept:
        history.catch_up(kept, paths, _part(name))
        return _versions(kept, name)


def save_edits(paths: Paths, names: Sequence[str]) -> None:
    """For a command that only reads. `of` says why one cannot be saved."""
    for name in names:
        with suppress(PdxError), repository.opened(paths) as kept:
            history.catch_up(kept, paths, _part(name))


def files(paths: Paths, name: str, number: int) -> dict[str, File]:
    """By their paths in the skill's folder."""
    version = _numbered(of(paths, name), name, number)
    found = Repository(paths.skill_history).files(version.commit, _part(name))
    return {each.removeprefix(f"{_part(name)}/"): file for each, file in found.items()}


def patch(paths: Paths, name: str, version: Version) -> str:
    return Repository(paths.skill_history).patch(version.commit, _part(name))


def roll_back(paths: Paths, name: str, to: int | None = None) -> Version:
    """Make the skill as it was, by default one step back. Returns the version that this adds."""
    part = _part(name)
    with repository.opened(paths) as kept:
        now = history.catch_up(kept, paths, part)
        known = _versions(kept, name)
        number = step_back(known) if to is None else to and _numbered(known, name, to).number
        if to is None and number == 0 and known[0].origin != history.APPROVED:
            raise UserError(
                f"The history has no earlier version of {name}, and you wrote it yourself, so it "
                "stays. To remove it, add --to 0."
            )
        then = kept.files(known[number - 1].commit, part) if number > 0 else {}
        if then == now:
            state = f"as in version {number}" if now else "removed"
            raise UserError(
                f"{name} is already {state}. See its versions with `pdx skill history`, and name "
                "another with --to."
            )
        _require_unneeded(paths, name, now.keys() - then.keys())
        stays = f"{part}/{MANIFEST}" in then
        summary = f"Rolled back to version {number}" if stays else "Removed by a rollback"
        origin = f"{history.ORIGIN}{history.ROLLBACK} {max(number, 0)}"
        history.apply(kept, paths, {part: now}, {part: then}, f"{summary}\n\n{origin}")
        return _versions(kept, name)[-1]


def step_back(versions: list[Version]) -> int:
    """A second rollback goes further back. It must not bring back what the first took away."""
    number = len(versions)
    while number and (restores := versions[number - 1].restores) is not None and restores < number:
        number = restores
    return number - 1


def _require_unneeded(paths: Paths, name: str, going: set[str]) -> None:
    """The config may name the skill, or take a policy or a prompt from its folder."""
    if not going:
        return
    config = effective(paths)
    if f"{_part(name)}/{MANIFEST}" in going and (lines := catalogue.mentions(config, name)):
        raise UserError(
            f"Removing {name} would break the config. Take its name out of {lines[0].source}, "
            "and roll back again."
        )
    if needed := {paths.user / each for each in going}.intersection(config.sources):
        raise UserError(
            f"Removing {min(needed)} would break the config. Take that file out of "
            f"{paths.user / 'agents.toml'}, and roll back again."
        )


def _versions(kept: Repository, name: str) -> list[Version]:
    found = []
    for number, commit in enumerate(kept.commits(_part(name)), 1):
        said, marked, mark = commit.message.rpartition(f"\n{history.ORIGIN}")
        # The person may have made a commit of their own there.
        said, mark = (said, mark) if marked else (commit.message, history.BY_HAND)
        summary, _, detail = said.partition("\n")
        origin, _, target = mark.partition(" ")
        restores = int(target) if target.isdecimal() else None
        at = stamp(commit.at)
        found.append(Version(number, commit.id, at, origin, summary, detail.strip(), restores))
    return found


def _numbered(versions: list[Version], name: str, number: int) -> Version:
    if not 1 <= number <= len(versions):
        raise NotFound(
            f"{name} has no version {number}. Its latest is {len(versions)}: see them all with "
            "`pdx skill history`."
        )
    return versions[number - 1]


def _part(name: str) -> str:
    return f"skills/{name}"
