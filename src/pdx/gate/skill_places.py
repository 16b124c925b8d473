"""Where the skills really are. People link them, or their single files, into a repo of dotfiles."""

import os
from collections.abc import Iterator
from contextlib import suppress

from pdx.gate.disk import real

# A skill, its files, and those of its folders.
_DEPTH = 3


def find(shelf: str) -> tuple[str, ...]:
    """The folder of all skills, then what the links in it lead to."""
    return (real(shelf), *_linked(shelf, _DEPTH))


def _linked(folder: str, depth: int) -> Iterator[str]:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_symlink():
                yield real(entry.path)
            if depth > 1 and entry.name not in (".git", "node_modules") and os.path.isdir(entry):
                yield from _linked(entry.path, depth - 1)
