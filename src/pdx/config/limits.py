"""The limits in force, for a reader that has no config at hand. It imports no validator."""

import os

from pdx.config.load import Config, effective
from pdx.config.sizes import Sizes
from pdx.domain.errors import ConfigError
from pdx.system.paths import Paths


def of(config: Config) -> Sizes:
    written = config.settings.tables.get("limits", {})
    return Sizes(**{key: written[key] for key in Sizes._fields if key in written})


def in_force() -> Sizes:
    """Those of the box that the environment names. With no valid config, the defaults."""
    try:
        paths = Paths.from_env(os.environ)
        return of(effective(paths)) if (paths.user / "supervisor.toml").exists() else Sizes()
    except (ConfigError, OSError):
        return Sizes()
