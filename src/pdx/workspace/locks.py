"""Which lock guards which change to a repo."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from pdx.system.files import on_disk, private_dir
from pdx.system.locks import is_locked, locked, locked_briefly
from pdx.system.paths import Paths

# Taken in this order. "registry" covers git's list of a repo's worktrees, which it does not lock.
Purpose = Literal["landing", "reading", "worktree", "registry"]


def key(directory: Path) -> str:
    return hashlib.sha256(os.fsencode(on_disk(directory))).hexdigest()[:12]


@contextmanager
def turn(paths: Paths, purpose: Purpose, directory: Path) -> Iterator[None]:
    """Wait for as long as it takes: whatever a holder runs has its own deadline."""
    file = private_dir(paths.data / "locks") / f"{purpose}-{key(directory)}"
    # Worktrees come and go, and their files would pile up.
    with (locked_briefly if purpose == "worktree" else locked)(file):
        yield


def clear_leftovers(paths: Paths) -> None:
    """Remove the files that an earlier version, or a crash, left for worktrees."""
    for file in (paths.data / "locks").glob("worktree-*"):
        if not is_locked(file):
            with locked_briefly(file):
                pass
