"""Paths as people spell them, and files that are never half written."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

# Each command names the same few places several times, and pathlib is slow to parse them.
_path = lru_cache(maxsize=16)(Path)


def absolute(spelling: str | os.PathLike[str]) -> Path:
    return _path(os.path.abspath(os.path.expanduser(spelling)))


def on_disk(
    spelling: str | os.PathLike[str], listing: Callable[[str], list[str]] = os.listdir
) -> str:
    """The one spelling of a path: symlinks resolved, and each name as its folder lists it.

    A Mac's disk takes a name in any case, and an accent as one character or as two.
    """
    path = os.sep
    for name in os.path.realpath(spelling).split(os.sep)[1:]:
        if not name.isascii() or os.access(f"{path}/{name.swapcase()}", os.F_OK):
            name = _as_listed(path, name, listing)
        path = f"{path.rstrip(os.sep)}/{name}"
    return path


def folded(name: str) -> str:
    """Equal for the names that a disk which ignores case takes for one."""
    from unicodedata import normalize

    return normalize("NFD", name).casefold()


def _as_listed(directory: str, name: str, listing: Callable[[str], list[str]]) -> str:
    with suppress(OSError):
        if os.path.lexists(os.path.join(directory, name)):
            listed, wanted = listing(directory), folded(name)
            if name not in listed:
                return next((each for each in listed if folded(each) == wanted), name)
    return name


def private_dir(path: Path) -> Path:
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path


def write_atomic(path: Path, content: str | bytes, mode: int = 0o600) -> None:
    data = content.encode(errors="surrogateescape") if isinstance(content, str) else content
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(data)
        os.replace(draft, path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise


def sync(path: Path) -> None:
    """Make a file, or a folder's list of names, outlast a power cut."""
    import fcntl

    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
        # On macOS that leaves the data in the drive's cache. Some disks cannot empty theirs.
        if full := getattr(fcntl, "F_FULLFSYNC", None):
            with suppress(OSError):
                fcntl.fcntl(descriptor, full)
    finally:
        os.close(descriptor)
