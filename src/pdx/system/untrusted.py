"""Reading where a confined run may have put a link or a pipe, as in its harness home."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from pdx.system.paths import HARNESS_HOME

_AS_IT_IS = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
# Deeper than any harness files the logs of its subagents.
_DEEPEST = 5


def open_file(path: Path, anywhere: bool = False) -> BinaryIO:
    """Raises OSError unless it is a plain file, with no link on the way from a harness home.

    With `anywhere`, no name from the root on may be a link.
    """
    with _folder(path.parent, anywhere) as folder:
        descriptor = os.open(path.name, _AS_IT_IS, dir_fd=folder)
    try:
        found = os.fstat(descriptor)
        # A file with holes can claim any size at no cost, and reading it would never end.
        if not stat.S_ISREG(found.st_mode) or _has_holes(descriptor, found.st_size):
            raise OSError(errno.EINVAL, "Not a plain file", str(path))
    except OSError:
        os.close(descriptor)
        raise
    return open(descriptor, "rb")


def files_under(path: Path, depth: int = _DEEPEST) -> Iterator[Path]:
    listed: list[tuple[str, bool]] = []
    with suppress(OSError), _folder(path) as folder, os.scandir(folder) as entries:
        listed = [(each.name, each.is_dir(follow_symlinks=False)) for each in entries]
    for name, is_folder in sorted(listed):
        if not is_folder:
            yield path / name
        elif depth > 1:
            yield from files_under(path / name, depth - 1)


def _has_holes(descriptor: int, size: int) -> bool:
    if not size:
        return False
    first = os.lseek(descriptor, 0, os.SEEK_HOLE)
    os.lseek(descriptor, 0, os.SEEK_SET)
    return first < size


@contextmanager
def _folder(path: Path, anywhere: bool = False) -> Iterator[int]:
    parts = path.parts
    inside = parts.index(HARNESS_HOME) + 1 if HARNESS_HOME in parts else len(parts)
    inside = 1 if anywhere else inside
    descriptor = os.open(Path(*parts[:inside]), os.O_RDONLY | os.O_DIRECTORY)
    try:
        for name in parts[inside:]:
            if name == os.pardir:
                raise OSError(errno.EINVAL, "Not in the harness home", str(path))
            outer, descriptor = descriptor, os.open(name, _AS_IT_IS, dir_fd=descriptor)
            os.close(outer)
        yield descriptor
    finally:
        os.close(descriptor)
