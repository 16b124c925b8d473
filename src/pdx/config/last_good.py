"""The last config that was valid, kept in the data dir.

While its stamps hold it also spares a new process the cost of importing the validators.
"""

import json
import os
import zlib
from contextlib import suppress
from dataclasses import asdict
from functools import cache
from pathlib import Path

from pdx import __version__
from pdx.config.files.stamps import Stamps
from pdx.config.settings import Settings
from pdx.system import bundle
from pdx.system.files import write_atomic
from pdx.system.paths import Paths


def save(paths: Paths, settings: Settings, seen: Stamps) -> None:
    record = {"made_by": _maker(), "stamps": seen, "settings": asdict(settings)}
    # A data dir that is missing, full or read-only is no reason to refuse a valid config.
    with suppress(OSError):
        if paths.database.exists():
            write_atomic(file(paths), json.dumps(record))


def recall(paths: Paths) -> tuple[Settings, Stamps] | None:
    try:
        record = json.loads(file(paths).read_bytes())
        seen = dict(record["stamps"])
        # Another release may read the same files differently.
        stamps = seen if record["made_by"] == _maker() else dict.fromkeys(seen)
        return Settings.from_json(record["settings"]), stamps
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return None


def file(paths: Paths) -> Path:
    # One for each user dir, so that a call with another cannot displace the daemon's.
    return paths.data / f"last-good-config.{zlib.crc32(os.fsencode(paths.user)):08x}.json"


@cache
def _maker() -> str:
    return f"{__version__} {zlib.crc32(bundle.read('agents.toml').encode()):08x}"
