"""The user dir as a proposal finds it: who gets each skill, and what its files hold."""

from collections.abc import Mapping
from pathlib import Path

from pdx.config.agents import audiences
from pdx.config.load import Config
from pdx.domain.errors import PdxError
from pdx.domain.records import Scope
from pdx.skills import catalogue, history
from pdx.store.curating.proposals import Proposal
from pdx.system.files import on_disk
from pdx.system.paths import Paths


def skills_in(config: Config, scope: Scope) -> dict[Path, list[str]]:
    """The folder of each skill that some role gets in a repo, with those roles."""
    found: dict[Path, list[str]] = {}
    for role, brain in config.settings.brains.items():
        if not brain.module:
            for folder in config.agent(role, scope, Path(scope.canonical_path or "")).skills:
                found.setdefault(folder, []).append(role)
    return found


def goes_beyond(config: Config, folder: Path, scope: Scope) -> bool:
    """Whether there is such a skill, and a run outside the repo might get it."""
    if not (folder / audiences.MANIFEST).exists():
        return False
    audience = audiences.read(folder)
    if audience is None or catalogue.mentions(config, folder.name):
        return True
    return audience.places != [on_disk(scope.canonical_path or "")]


def is_outdated(paths: Paths, proposal: Proposal) -> bool:
    """Memory lines never are, as they go into whatever the file then holds."""
    return bool(proposal.skill) and proposal.state == "open" and not are_as(paths, proposal.before)


def are_as(paths: Paths, files: Mapping[str, str | None]) -> bool:
    try:
        return all(history.current(paths, name) == text for name, text in files.items())
    except PdxError:
        return False
