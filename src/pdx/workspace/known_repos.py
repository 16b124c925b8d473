"""The repos that the box knows of."""

from collections.abc import Iterable
from pathlib import Path

from pdx.config.load import Config
from pdx.workspace import git
from pdx.workspace.settings import settings_for


def among(config: Config, places: Iterable[Path]) -> list[Path]:
    """The repos that hold these places. The user dir is a scope, but work does not land there."""
    roots = (git.top_level(at) for at in places if at != config.paths.user.resolve())
    return sorted({git.main_checkout(root) for root in roots if root})


def unchecked_among(config: Config, places: Iterable[Path]) -> list[Path]:
    return among(config, (at for at in places if not settings_for(config, at).check))
