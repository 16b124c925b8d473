"""Which box, config and store a command is about."""

import os
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from pdx.store.db import Store
from pdx.system.paths import Paths

if TYPE_CHECKING:
    from pdx.config.load import Config


def paths() -> Paths:
    return Paths.from_env(os.environ)


def config() -> "Config":
    """The config in force: the files if they are valid, else the last good ones."""
    from pdx.config.load import effective

    return effective(paths())


def store() -> Store:
    """The box's own store. `pdx` ignores PITHOS_DB."""
    return _store(paths().database)


@lru_cache(maxsize=1)
def _store(path: Path) -> Store:
    return Store(path, lambda: config().rules)
