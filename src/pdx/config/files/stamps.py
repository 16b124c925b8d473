"""Whether the files behind a config have changed, for the price of one stat each."""

import os
import time
from pathlib import Path

# For each path: how the file stood just before it was read, or None if that proves nothing.
Stamps = dict[str, str | None]

_SECOND = 1_000_000_000


def take(path: Path) -> str | None:
    stamp, changed_at = _stamp(str(path))
    # File times move in ticks, so a second edit in the tick of the first could go unseen.
    tick = _SECOND // 20 if changed_at % _SECOND else 2 * _SECOND
    return None if abs(time.time_ns() - changed_at) < tick else stamp


def unchanged(stamps: Stamps) -> bool:
    return all(_stamp(path)[0] == stamp for path, stamp in stamps.items())


def _stamp(path: str) -> tuple[str, int]:
    try:
        status = os.stat(path)
    except OSError as error:
        return f"errno {error.errno}, link {os.path.islink(path)}", 0
    changed_at = status.st_ctime_ns
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {changed_at}", changed_at
