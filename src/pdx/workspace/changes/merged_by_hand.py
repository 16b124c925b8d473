"""A held change that the person has put on trunk themselves no longer waits for them."""

from contextlib import suppress
from pathlib import Path

from pdx.config.load import Config
from pdx.domain.errors import PdxError
from pdx.store.db import Store
from pdx.store.landing import held
from pdx.store.records import scopes
from pdx.workspace import git
from pdx.workspace.kept import Kept
from pdx.workspace.settings import settings_for
from pdx.workspace.target import Target


def notice(store: Store, config: Config, memory: Kept) -> None:
    """Give each such land task back to Hope, who finds it landed. At rest this runs no git."""
    with store.read() as tx:
        found = [(e, scopes.get(tx, e.scope_id).parent_repo_path) for e in held.listing(tx)]
    repos = {place: git.top_level(Path(place)) for _, place in found if place}
    moved = memory.have_moved(set(filter(None, repos.values())))
    for each, place in found:
        if place and (repo := repos[place]) and repo in moved:
            with suppress(PdxError, OSError):
                target = Target.of(config.paths, repo, settings_for(config, Path(place)))
                if git.contains(repo, target.tip(), each.commit):
                    with store.write() as tx:
                        held.requeue(tx, each.task.id)
