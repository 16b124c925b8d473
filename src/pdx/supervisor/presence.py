"""One supervisor per data dir. Its lock is the proof that it is there."""

import json
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace

from pdx import __version__
from pdx.domain.errors import ProcessError
from pdx.store.maintenance.installation import Installation, current
from pdx.system.files import on_disk
from pdx.system.locks import is_locked, try_lock
from pdx.system.paths import Paths
from pdx.system.waiting import wait_for

# Anyone who asks whether the lock is held may hold it for an instant.
_PATIENCE_SECONDS = 2.0


@dataclass(frozen=True)
class Daemon:
    # None for the instant between taking the lock and signing it.
    pid: int | None = None
    version: str | None = None
    overrides: Mapping[str, float] = field(default_factory=dict)
    # The first release signed none of these.
    installation: Installation | None = None
    # Where the data dir was when it started.
    data: str | None = None
    # While it starts or stops, and so answers nobody: since when, on the monotonic clock.
    busy_since: float | None = None


def find(paths: Paths) -> Daemon | None:
    return (last(paths) or Daemon()) if is_locked(paths.lock) else None


def last(paths: Paths) -> Daemon | None:
    """Whoever signed the lock last, running or not."""
    try:
        signed = json.loads(paths.lock.read_bytes())
        known = signed.get("installation")
        return Daemon(
            signed["pid"],
            signed["version"],
            signed["overrides"],
            known and Installation(*(known[name] for name in Installation.__match_args__)),
            signed.get("data"),
            signed.get("busy_since"),
        )
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return None


def set_serving(paths: Paths, serving: bool) -> None:
    if (daemon := last(paths)) and daemon.pid == os.getpid():
        with suppress(OSError), paths.lock.open("r+b") as lock:
            _sign(lock.fileno(), replace(daemon, busy_since=None if serving else time.monotonic()))


def require_same_lock(paths: Paths, held: os.stat_result) -> None:
    """Whatever store is at this path now is another box's, and would get a second Pandora."""
    with suppress(FileNotFoundError, NotADirectoryError):
        if os.path.samestat(held, paths.lock.stat()):
            return
    raise ProcessError(f"{paths.lock} was moved or removed, so this daemon starts nothing.")


@contextmanager
def as_supervisor(paths: Paths, overrides: Mapping[str, float] | None = None) -> Iterator[None]:
    # In a list, since a descriptor may be 0.
    taken = wait_for(
        lambda: [fd for fd in [try_lock(paths.lock)] if fd is not None], _PATIENCE_SECONDS
    )
    if not taken:
        raise ProcessError(
            f"Another daemon is already running for {paths.data}. Stop it with: pdx close"
        )
    [lock] = taken
    try:
        where = current(), on_disk(paths.data), time.monotonic()
        _sign(lock, Daemon(os.getpid(), __version__, dict(overrides or {}), *where))
        yield
    finally:
        os.close(lock)


def _sign(lock: int, daemon: Daemon) -> None:
    # Written over the old signature, so that it needs no new space on a full disk.
    os.pwrite(lock, json.dumps(asdict(daemon)).ljust(os.fstat(lock).st_size).encode(), 0)
