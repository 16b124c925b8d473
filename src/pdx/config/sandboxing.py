"""Whether the sandbox is on, for a reader that has no config at hand. It imports no validator."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from pdx.config.load import Config, effective
from pdx.domain.errors import ConfigError
from pdx.system.paths import Paths

_supposed: ContextVar[tuple[Config | None] | None] = ContextVar("supposed", default=None)


def is_on(config: Config) -> bool:
    return bool(config.settings.tables.get("sandbox", {}).get("enabled"))


def in_force(paths: Paths | None = None) -> Config | None:
    """The config of a box, by default the one that the environment names, if it is on there."""
    if supposed := _supposed.get():
        return supposed[0]
    try:
        paths = paths or Paths.from_env(os.environ)
        config = effective(paths) if (paths.user / "supervisor.toml").exists() else None
    except (ConfigError, OSError):
        return None
    return config if config and is_on(config) else None


@contextmanager
def supposing(config: Config, on: bool) -> Iterator[None]:
    """In this thread, `in_force` answers as it will once the key is saved."""
    before = _supposed.set((config if on else None,))
    try:
        yield
    finally:
        _supposed.reset(before)
