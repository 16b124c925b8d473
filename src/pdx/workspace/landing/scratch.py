"""Throwaway checkouts of a repo, for merging and checking. Several may be in use at once."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from pdx.config.sections.landing import RepoSettings
from pdx.domain.errors import Invalid
from pdx.system.files import private_dir
from pdx.system.locks import is_locked, locked
from pdx.system.paths import Paths
from pdx.workspace import checkouts, git, locks
from pdx.workspace.isolation.allotments import clear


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
def scratch(paths: Paths, repo: Path, commit: str, confined: bool = False) -> Iterator[Path]:
    """A fresh, whole checkout of `commit`."""
    with place(paths, repo) as path:
        checkouts.add(paths, repo, path, "--detach", commit, confined=confined)
        yield path


@contextmanager
def with_hooks(paths: Paths, repo: Path, commit: str, settings: RepoSettings) -> Iterator[Path]:
    """A checkout to merge in or push from, whose git hooks and merge drivers find all they need.

    If they are confined, that is in its twin, and it has no files itself.
    """
    confined = checkouts.confines(paths, settings)
    with scratch(paths, repo, commit, confined) as whole:
        # The check reports a set-up that fails, and this change may be the one that fixes it.
        with suppress(Invalid):
            checkouts.furnish(repo, whole, settings, paths)
        if not (confined or git.lent(whole)):
            yield whole
            return
        from pdx.workspace.confined import twins

        checkouts.lend(paths, whole)
        with place(paths, repo) as empty:
            checkouts.add_empty(paths, repo, empty, commit)
            twins.pair(empty, whole)
            yield empty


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
    checkout = folder if (folder / ".git").exists() else folder / folder.name
    if git.lent(checkout):
        # git gives up at a folder that has been made read-only.
        checkouts.stop_commands(checkout)
        clear(checkout)
    checkouts.discard(paths, repo, checkout)
    clear(folder)
