"""Time zones by name, because only a name carries the rules for daylight saving."""

import logging
import warnings
from zoneinfo import ZoneInfo, available_timezones

from pdx.domain.errors import Invalid


def named(spelling: str) -> str:
    if is_zone(spelling):
        return spelling
    wanted = spelling.strip().lower().replace(" ", "_")
    for name in sorted(available_timezones()):
        if wanted in (name.lower(), name.lower().rpartition("/")[2]):
            return name
    raise Invalid(
        f"There is no time zone {spelling[:80]!r}. Give --tz a name such as Europe/Berlin or UTC."
    )


def here() -> str | None:
    """The zone of TZ, or else of the machine. None if it has no name."""
    import tzlocal

    # Its remarks on the machine's set-up would land in a command's stderr.
    logging.getLogger("tzlocal").setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            # Not its cached answer: a warm worker's next caller may have another TZ.
            name = str(tzlocal.reload_localzone())
    except (LookupError, ValueError, OSError):
        return None
    return name if is_zone(name) else None


def is_zone(name: str) -> bool:
    try:
        ZoneInfo(name)
    except (LookupError, ValueError, OSError):
        return False
    return True
