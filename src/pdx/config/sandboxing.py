"""Whether the sandbox is on, for a reader that has no config at hand. It imports no validator."""

import os

from pdx.config.load import Config, effective
from pdx.domain.errors import ConfigError
from pdx.system.paths import Paths


def is_on(config: Config) -> bool:
    return bool(config.settings.tables.get("sandbox", {}).get("enabled"))


def in_force(paths: Paths | None = None) -> Config | None:
    """The config of a box, by default the one that the environment names, if it is on there."""
    try:
        paths = paths or Paths.from_env(os.environ)
        config = effective(paths) if (paths.user / "supervisor.toml").exists() else None
    except (ConfigError, OSError):
        return None
    return config if config and is_on(config) else None
