"""Which repos on which forges the box has a reason to ask about."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from pdx.config.load import Config
from pdx.config.sections.landing import Landing, RepoSettings, real
from pdx.domain.errors import PdxError
from pdx.forges import finding
from pdx.forges.errors import ForgeError, Missing
from pdx.forges.records import ForgeRepo
from pdx.store.db import Store
from pdx.store.landing import pull_requests
from pdx.store.landing.pull_requests import PullRequest
from pdx.store.records import scopes
from pdx.workspace import git
from pdx.workspace.settings import settings_for


@dataclass(frozen=True)
class Place:
    """A directory that work is queued in. A folder of a repo may have settings of its own."""

    directory: Path
    settings: RepoSettings
    # Or why that cannot be told. None if nothing is lost by not knowing.
    forge: ForgeRepo | ForgeError | None


@dataclass
class Watched:
    pulls: list[tuple[PullRequest, Place]] = field(default_factory=list)
    # Where the issues with each label go.
    labels: dict[str, Place] = field(default_factory=dict)

    @property
    def beat(self) -> float:
        places = [*self.labels.values(), *(place for _, place in self.pulls)]
        return min(each.settings.poll_seconds for each in places)


@dataclass(frozen=True)
class Survey:
    config: Config
    repos: dict[ForgeRepo, Watched]
    # Of the places whose forge cannot be told.
    errors: list[ForgeError]


class Surveyor:
    """Remembers each place, since finding its forge runs git."""

    def __init__(self) -> None:
        self._config: Config | None = None
        self._places: dict[Path, Place] = {}

    def forget(self) -> None:
        self._places = {}

    def survey(self, store: Store, config: Config) -> Survey:
        if config is not self._config:
            self._config, self._places = config, {}
        self._adopt(store, config)
        landing = config.section(Landing)
        takes_issues = any(each.issue_label for each in (landing, *landing.repos.values()))
        with store.read() as tx:
            pulls = [
                (each, Path(scopes.get(tx, each.scope_id).parent_repo_path or ""))
                for each in pull_requests.followed(tx)
            ]
            used = scopes.repo_paths(tx) if takes_issues else []
        found = Survey(config, {}, [])
        for pull, directory in pulls:
            place = self._place(config, directory)
            _entry(found, place).pulls.append((pull, place))
        # Shortest first, so that a repo's issues go to its root unless only a folder asks.
        for directory in sorted(
            {*map(real, landing.repos), *used}, key=lambda at: (len(at.parts), at)
        ):
            if takes_issues and git.top_level(directory) and directory != config.paths.user:
                place = self._place(config, directory)
                if label := place.settings.issue_label:
                    _entry(found, place).labels.setdefault(label, place)
        return found

    def _adopt(self, store: Store, config: Config) -> None:
        with store.read() as tx:
            strays = [
                (each, Path(scopes.get(tx, each.scope_id).parent_repo_path or ""))
                for each in pull_requests.never_followed(tx)
            ]
        for each, directory in strays:
            forge = self._place(config, directory).forge
            own = isinstance(forge, ForgeRepo) and rf"{re.escape(forge.url)}/pulls?/(\d+)"
            if own and (found := re.fullmatch(own, each.url, re.IGNORECASE)):
                where = (each.scope_id, each.task_id, int(found[1]), each.url, each.branch)
                with store.write() as tx:
                    if pull_requests.of_scope(tx, each.scope_id) is None:
                        pull_requests.opened(tx, *where, each.commit, checked=False)

    def _place(self, config: Config, directory: Path) -> Place:
        if (place := self._places.get(directory)) is None:
            settings = settings_for(config, directory)
            place = Place(directory, settings, _forge(config, directory, settings))
            self._places[directory] = place
        return place


def _entry(found: Survey, place: Place) -> Watched:
    if isinstance(place.forge, ForgeRepo):
        return found.repos.setdefault(place.forge, Watched())
    if place.forge and place.forge not in found.errors:
        found.errors.append(place.forge)
    return Watched()


def _forge(
    config: Config, directory: Path, settings: RepoSettings
) -> ForgeRepo | ForgeError | None:
    title = f"The box cannot tell which forge holds {directory}"
    try:
        found = finding.locate(config, directory, settings)
    except (PdxError, OSError) as error:
        return error if isinstance(error, ForgeError) else Missing(title, str(error), "pdx resume")
    if found or not (settings.wait_for_merge or settings.auto_merge or settings.issue_label):
        return found
    fix = "So it sees no merge and no issue there. Set `forge` and `forge_url` in supervisor.toml."
    return Missing(title, fix, "pdx resume")
