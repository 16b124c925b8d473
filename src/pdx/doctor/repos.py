"""Whether work in each repo is checked before it lands."""

import os
import shlex
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from pdx.config.load import Config
from pdx.config.sections.landing import Landing, real
from pdx.doctor.check import Check
from pdx.domain.errors import PdxError
from pdx.store.connection import connect, explained
from pdx.store.reports import listings
from pdx.store.transaction import Tx
from pdx.workspace import known_repos


def directories(config: Config) -> list[Path]:
    """Those that the settings name, and those that work was queued in."""
    named = (*map(real, config.section(Landing).repos), *_worked_in(config))
    return [at for at in named if os.path.isdir(at)]


def checks(config: Config) -> Iterator[Check]:
    places = directories(config)
    unchecked = known_repos.unchecked_among(config, places)
    for repo in unchecked:
        detail = f"{repo} has no check, so work lands there unchecked."
        yield Check("landing", "warn", detail, f"Run: pdx repo add {shlex.quote(str(repo))}")
    if not unchecked and known_repos.among(config, places):
        yield Check("landing", "ok", "Each repo has a check.")


def _worked_in(config: Config) -> list[Path]:
    database = config.paths.database
    # The database has a check of its own, which says what is wrong with it.
    with (
        suppress(PdxError, OSError),
        explained(database),
        closing(connect(database, read_only=True)) as db,
    ):
        return [*map(Path, listings.repos(Tx(db, 0, lambda: config.rules), archived=False))]
    return []
