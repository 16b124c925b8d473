"""`--at`, as people write it."""

import re
from datetime import datetime, time

from pdx.domain.errors import Invalid
from pdx.domain.since import parse_since

_DAY = 86400


def parse_moment(text: str, now: float) -> float:
    """What `--since` reads, and also epoch seconds and local times. It is never in the future."""
    try:
        moment = _read(text.strip().removesuffix(" ago"), now)
    except (Invalid, ValueError, OverflowError, OSError):
        raise Invalid(
            f"Cannot read the time {text!r}. Give a span such as 30m or 6h, a time of day such as "
            "03:15, or a date and time such as 2026-03-01T09:30, local unless it ends in Z."
        ) from None
    # A second's grace, for a time that was rounded up.
    if moment > now + 1:
        raise Invalid(f"The time {text!r} is in the future. Give a past one, such as 30m.")
    return max(moment, 0)


def _read(word: str, now: float) -> float:
    if re.fullmatch(r"[0-9]{9,12}(\.[0-9]+)?", word):
        return float(word)
    if re.fullmatch(r"[0-9]{1,2}:[0-9]{2}(:[0-9]{2})?", word):
        today = datetime.fromtimestamp(now).date()  # noqa: DTZ006
        parts = [int(part) for part in word.split(":")] + [0]
        moment = datetime.combine(today, time(parts[0], parts[1], parts[2])).timestamp()
        return moment if moment <= now else moment - _DAY
    if re.match(r"[0-9]{4}-", word):
        return datetime.fromisoformat(word).timestamp()
    return parse_since(word, now)
