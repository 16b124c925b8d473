"""One supervisor per data dir. Its lock is the proof that it is there."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

from pdx import __version__
from pdx.domain.errors import ProcessError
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


def find(paths: Paths) -> Daemon | None:
    if not is_locked(paths.lock):
        return None
    try:
        signed = json.loads(paths.lock.read_bytes())
        return Daemon(signed["pid"], signed["version"], signed["overrides"])
    except (OSError, ValueError, KeyError):
        return Daemon()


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
        signed = {"pid": os.getpid(), "version": __version__, "overrides": dict(overrides or {})}
        # Written over the old signature, so that it needs no new space on a full disk.
        os.pwrite(lock, json.dumps(signed).ljust(256).encode(), 0)
        yield
    finally:
        os.close(lock)
