"""`--since`, as people write it."""

import re
from datetime import datetime, time, timedelta

from pdx.domain.errors import Invalid

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_DAYS_AGO = {"today": 0, "yesterday": 1}


def parse_since(text: str, now: float) -> float:
    """The moment that `text` names. A day starts at local midnight, and a time needs its zone."""
    word = text.strip()
    if ago := re.fullmatch(r"([0-9]{1,12}) ?([smhdw])", word):
        return max(now - int(ago[1]) * _UNITS[ago[2]], 0)
    if word.lower() in _DAYS_AGO:
        today = datetime.fromtimestamp(now).date()  # noqa: DTZ006
        return datetime.combine(today - timedelta(_DAYS_AGO[word.lower()]), time()).timestamp()
    try:
        moment = datetime.fromisoformat(word)
        seconds = max(moment.timestamp(), 0)
    except (ValueError, OverflowError):
        raise Invalid(
            f"--since cannot read {text!r}. Give today, yesterday, a span such as 30m, 6h, 2d or "
            "1w, a date such as 2026-03-01, or a time such as 2026-03-01T09:30:00Z."
        ) from None
    if moment.tzinfo is None and len(word) > len("2026-03-01"):
        raise Invalid(
            f"--since {text!r} has no time zone, and stored times are UTC. "
            "End it with Z for UTC, or with an offset such as +02:00."
        )
    return seconds
