"""File locks. The kernel frees one when its holder dies, so none is ever stale."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pdx.system.files import private_dir


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Wait for the lock on a directory or a file, for as long as it takes. A file is made."""
    fd = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(fd, fcntl.LOCK_EX)
        yield
    finally:
        os.close(fd)


@contextmanager
def locked_briefly(path: Path) -> Iterator[None]:
    """`locked`, for a file that is there only while someone holds it."""
    while True:
        with open(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "rb", buffering=0) as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            # Otherwise the last holder removed it while this one waited.
            if os.fstat(file.fileno()).st_nlink:
                try:
                    yield
                finally:
                    path.unlink(missing_ok=True)
                return


@contextmanager
def locked_folder(path: Path) -> Iterator[None]:
    """`locked`, for a folder that is made if need be. If an error leaves that empty, it goes."""
    while True:
        made = [folder for folder in (path, *path.parents) if not folder.exists()]
        try:
            fd = os.open(private_dir(path), os.O_RDONLY)
        except FileNotFoundError:
            if made:
                raise
            continue
        try:
            fcntl.flock(fd, fcntl.LOCK_EX)
            # Otherwise the last holder removed it while this one waited.
            if path.exists() and os.path.samestat(os.fstat(fd), path.stat()):
                try:
                    yield
                except BaseException:
                    with suppress(OSError):
                        for folder in made:
                            folder.rmdir()
                    raise
                return
        finally:
            os.close(fd)


def try_lock(path: Path) -> int | None:
    """Take the lock and return the descriptor that holds it, or None if it is held."""
    fd = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        while not _take(fd, fcntl.LOCK_EX):
            # `is_locked` holds a shared lock for an instant, which must not pass for an owner.
            if _has_owner(fd):
                os.close(fd)
                return None
            time.sleep(0.001)
    except BaseException:
        os.close(fd)
        raise
    return fd


def is_locked(path: Path | str) -> bool:
    try:
        fd = os.open(path, os.O_RDONLY)
    except (FileNotFoundError, NotADirectoryError):
        return False
    try:
        return _has_owner(fd)
    finally:
        os.close(fd)


def _has_owner(fd: int) -> bool:
    if not _take(fd, fcntl.LOCK_SH):
        return True
    fcntl.flock(fd, fcntl.LOCK_UN)
    return False


def _take(fd: int, kind: int) -> bool:
    try:
        fcntl.flock(fd, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
