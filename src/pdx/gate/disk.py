"""One spelling for each path, also on a Mac, whose disk takes a name in any case."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache

from pdx.system.files import folded, on_disk

# A Mac shows its data volume here as well as at the root, through links that do not resolve.
_DATA_VOLUME = "/System/Volumes/Data"


def real(spelling: str | os.PathLike[str], listing: Callable[[str], list[str]] = os.listdir) -> str:
    path = on_disk(spelling, listing)
    if f"{path}/".startswith(f"{_DATA_VOLUME}/"):
        return path.removeprefix(_DATA_VOLUME) or "/"
    return path


def ignores_case(path: str) -> bool:
    """Whether the disk that holds this path, or would hold it, takes a name in any case."""
    while path != (parent := os.path.dirname(path)):
        path = parent
        with suppress(OSError):
            names = set(os.listdir(path))
            for other in (name.swapcase() for name in names if name.isascii()):
                if other not in names:
                    return os.path.lexists(os.path.join(path, other))
    return False


def with_links(folder: os.PathLike[str]) -> tuple[str, ...]:
    """Where a folder really is, and what the links in its top three levels lead to."""
    return (real(folder), *_linked_from(os.fspath(folder), 3))


def _linked_from(folder: str, depth: int) -> Iterator[str]:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_symlink():
                yield real(entry.path)
            if depth > 1 and entry.name not in (".git", "node_modules") and os.path.isdir(entry):
                yield from _linked_from(entry.path, depth - 1)


class Disk:
    """The disk as one call sees it. Nothing runs meanwhile, so each look is kept."""

    def __init__(self) -> None:
        self._listing = cache(os.listdir)
        self._real: dict[str, str] = {}
        # A file that the call has yet to make is spelled as the call first spelled it.
        self._first: dict[str, str] = {}

    def real(self, spelling: str) -> str:
        if spelling not in self._real:
            path = real(spelling, self._listing)
            first = self._first.setdefault(folded(path), path)
            self._real[spelling] = first if first == path or ignores_case(path) else path
        return self._real[spelling]
