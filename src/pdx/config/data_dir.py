"""Telling a box's data dir from a directory that was named by mistake."""

import os
from pathlib import Path

from pdx.domain.errors import Invalid
from pdx.system.paths import Paths

_REWRITTEN = ("agents.toml", "AGENTS.md", "templates")
_FIX = "Give the box a directory of its own, with --data-dir or PDX_DATA_DIR."


def require_usable(paths: Paths) -> None:
    """Refuse a place where seeding would overwrite someone's files."""
    for folder in (paths.data, paths.user):
        if os.path.lexists(folder) and not folder.is_dir():
            raise Invalid(f"{folder} is not a directory. Move it away, or name another.")
    if Path.home().resolve().is_relative_to(paths.data.resolve()):
        raise Invalid(f"{paths.data} holds your home directory, so it is no data dir. {_FIX}")
    theirs = [name for name in _REWRITTEN if os.path.lexists(paths.data / name)]
    if theirs and not _is_a_box(paths):
        raise Invalid(
            f"{paths.data} is not a data dir, and its {theirs[0]} would be overwritten. {_FIX} "
            f"Your own settings belong in {paths.user}."
        )


def require_disposable(paths: Paths, flag: str) -> None:
    """Refuse to delete from anything but a box."""
    if not paths.data.exists():
        return
    if flag == "--nuke" and (paths.data / ".git").exists():
        raise Invalid(f"{paths.data} is a git repository, so {flag} will not empty it. {_FIX}")
    if not _is_a_box(paths) and set(os.listdir(paths.data)) - {"config", paths.lock.name}:
        raise Invalid(
            f"{paths.data} has no {paths.database.name}, so it is not a data dir, and {flag} will "
            f"delete nothing in it. {_FIX}"
        )


def _is_a_box(paths: Paths) -> bool:
    seeded = paths.data / "agents.toml"
    return paths.database.exists() or (seeded.is_file() and not seeded.stat().st_mode & 0o222)
