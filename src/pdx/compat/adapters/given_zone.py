"""The zone of a given environment and /etc. tzlocal reads only this process's own."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from pdx.system.zone import is_zone


def local(env: Mapping[str, str], etc: Path = Path("/etc")) -> str | None:
    """The zone of TZ, or else of the machine. None if it has no name."""
    source = env.get("TZ", "").lstrip(":") or str(etc / "localtime")
    if not source.startswith("/"):
        return source if is_zone(source) else None
    if not os.path.exists(source):
        return "UTC"
    # macOS resolves to a folder such as zoneinfo.default.
    names = [os.path.realpath(source).partition("/zoneinfo")[2].partition("/")[2]]
    with suppress(OSError):
        names.append((etc / "timezone").read_text().strip())
    return next(filter(is_zone, names), None)
