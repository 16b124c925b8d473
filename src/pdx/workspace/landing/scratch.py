"""Throwaway checkouts of a repo, for merging and checking. Several may be in use at once."""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from pdx.system.files import private_dir
from pdx.system.locks import is_locked, locked
from pdx.system.paths import Paths
from pdx.workspace import checkouts, locks


@contextmanager
def place(paths: Paths, repo: Path) -> Iterator[Path]:
    """A path for one checkout. Whatever is there at the end goes."""
    home = private_dir(_home(paths, repo))
    # A new name each time: the check of a Hope that was killed may still be writing in the old.
    name = f"merge-{os.urandom(4).hex()}"
    with ExitStack() as in_use:
        with locked(home):
            in_use.enter_context(locked(private_dir(home / name)))
        try:
            yield home / name / name
        finally:
            _remove(paths, repo, home / name)


@contextmanager
def scratch(paths: Paths, repo: Path, commit: str) -> Iterator[Path]:
    """A fresh, whole checkout of `commit`."""
    with place(paths, repo) as path:
        checkouts.add(paths, repo, path, "--detach", commit)
        yield path


def clear_scratch(paths: Paths, repo: Path) -> None:
    """Remove those that a killed process left."""
    home = private_dir(_home(paths, repo))
    with locked(home):
        abandoned = [folder for folder in home.glob("merge-*") if not is_locked(folder)]
    for folder in abandoned:
        _remove(paths, repo, folder)


def _home(paths: Paths, repo: Path) -> Path:
    return paths.data / "landing" / locks.key(repo)


def _remove(paths: Paths, repo: Path, folder: Path) -> None:
    # Under store version 9 the folder was itself the checkout.
    checkouts.discard(paths, repo, folder if (folder / ".git").exists() else folder / folder.name)
    shutil.rmtree(folder, ignore_errors=True)
