"""Time zones by name, because only a name carries the rules for daylight saving."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from zoneinfo import ZoneInfo, available_timezones

from pdx.domain.errors import Invalid


def named(spelling: str) -> str:
    if _is_zone(spelling):
        return spelling
    wanted = spelling.strip().lower().replace(" ", "_")
    for name in sorted(available_timezones()):
        if wanted in (name.lower(), name.lower().rpartition("/")[2]):
            return name
    raise Invalid(
        f"There is no time zone {spelling[:80]!r}. Give --tz a name such as Europe/Berlin or UTC."
    )


def local(env: Mapping[str, str], etc: Path = Path("/etc")) -> str | None:
    """The zone of TZ, or else of the machine. None if it has no name."""
    source = env.get("TZ", "").lstrip(":") or str(etc / "localtime")
    if not source.startswith("/"):
        return source if _is_zone(source) else None
    if not os.path.exists(source):
        return "UTC"
    # macOS resolves to a folder such as zoneinfo.default.
    names = [os.path.realpath(source).partition("/zoneinfo")[2].partition("/")[2]]
    with suppress(OSError):
        names.append((etc / "timezone").read_text().strip())
    return next(filter(_is_zone, names), None)


def _is_zone(name: str) -> bool:
    try:
        ZoneInfo(name)
    except (LookupError, ValueError, OSError):
        return False
    return True
