"""The box's config. `load` is strict; `effective` outlives a broken edit."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from pdx.config import last_good
from pdx.config.agents.agent import Agent
from pdx.config.agents.resolve import resolve
from pdx.config.files import stamps
from pdx.config.settings import Settings
from pdx.domain.errors import ConfigError
from pdx.domain.records import Scope
from pdx.domain.roles import ArtifactRule, Rules
from pdx.system.paths import Paths

if TYPE_CHECKING:
    from pdx.config.section import Section

S = TypeVar("S", bound="Section")


@dataclass(frozen=True)
class Config:
    paths: Paths
    settings: Settings
    seen: stamps.Stamps = field(compare=False)
    # What is wrong with the files, when this is the last good config standing in for them.
    problem: str | None = None
    _sections: dict[type, Any] = field(default_factory=dict, compare=False, repr=False)

    @property
    def rules(self) -> Rules:
        return self.settings.rules

    @property
    def artifact_rules(self) -> tuple[ArtifactRule, ...]:
        return tuple(self.settings.artifact_rules)

    @property
    def sources(self) -> tuple[Path, ...]:
        """Every file whose change, arrival or removal could change this config."""
        return tuple(map(Path, self.seen))

    def agent(self, role_name: str, scope: Scope, cwd: Path) -> Agent:
        return resolve(self.settings, self.paths, role_name, scope, cwd)

    def section(self, model: type[S]) -> S:
        if model not in self._sections:
            from pdx.config.files.toml_file import as_model

            self._sections[model] = as_model(model, self.settings.tables.get(model.table, {}))
        section: S = self._sections[model]
        return section


_in_force: dict[Paths, Config] = {}


def load(paths: Paths) -> Config:
    """The files as they are now, or a ConfigError. A valid config becomes the last good one."""
    return _read(paths, {})


def effective(paths: Paths) -> Config:
    """The files if they are valid, else the last good config, else a ConfigError."""
    known = _in_force.get(paths)
    if known is None or not stamps.unchanged(known.seen):
        known = _in_force[paths] = _refresh(paths, known)
    return known


def impose(paths: Paths, tables: dict[str, Any]) -> Config:
    """For a far side, which has no files of its own. These are the box's, and hold from now on."""
    known = _in_force.get(paths)
    if known is None or known.settings.tables != tables:
        known = _in_force[paths] = Config(
            paths, Settings(Rules({}), {}, [], {}, {}, [], tables), {}
        )
    return known


def _refresh(paths: Paths, known: Config | None) -> Config:
    if kept := last_good.recall(paths):
        known = Config(paths, *kept)
        if stamps.unchanged(known.seen):
            return known
    seen: stamps.Stamps = {}
    try:
        return _read(paths, seen)
    except ConfigError as error:
        if known is None:
            raise
        unread = {str(path): stamps.take(path) for path in known.sources}
        return Config(paths, known.settings, unread | seen, error.message)


def _read(paths: Paths, seen: stamps.Stamps) -> Config:
    from pdx.config.files.reader import Reader
    from pdx.config.validate import read_settings

    settings = read_settings(Reader(paths, seen))
    last_good.save(paths, settings, seen)
    config = _in_force[paths] = Config(paths, settings, seen)
    return config
