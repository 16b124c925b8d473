"""Moments and spans, as people write them: one grammar, of which each flag takes some forms."""

import re
from collections.abc import Callable
from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

from pdx.domain.errors import Invalid

UNIT_SECONDS = {"w": 7 * 86400, "d": 86400, "h": 3600, "m": 60, "s": 1}
_PART = r"([0-9]{1,12}(?:\.[0-9]+)?) ?(s|m|h|d|w|(?:sec|second|min|minute|hr|hour|day|week)s?) ?"
_MINUTES_OR_MONTHS = r"[\d.\s]+M\s*"
_CLOCK = r"(TODAY |TOMORROW )?(\d\d?)(?::(\d\d)(?::(\d\d))?)? ?(AM|PM)?"
_DAYS_AGO = {"today": 0, "yesterday": 1}
_LONGEST = 3660 * 86400
_UNREADABLE = (ValueError, OverflowError, OSError)

# From words, the present and a zone (None for the local one), to a moment. None if the words
# are of another form.
_Form = Callable[[str, float, ZoneInfo | None], float | None]


def parse_span(text: str, flag: str) -> float:
    seconds = _length(_tidy(text))
    if seconds is None:
        raise Invalid(
            f"{flag} cannot read {text[:80]!r}. Give a number and a unit, such as 45s, 10m, "
            "1h30m, 2d or 1w."
        )
    if re.fullmatch(_MINUTES_OR_MONTHS, text):
        raise Invalid(
            f"{flag} is {text[:80]!r}, and M could mean minutes or months. Write m for minutes, "
            "or count in days, such as 30d."
        )
    if not 1 <= seconds <= _LONGEST:
        raise Invalid(f"{flag} is {text[:80]!r}. Give between one second and ten years.")
    return seconds


def parse_since(text: str, now: float, flag: str = "--since") -> float:
    """The start of a period. A day starts at local midnight, and a time needs its zone."""
    try:
        return max(_read(text, now, None, _span_ago, _named_day, _date_or_zoned_time), 0)
    except _UNREADABLE:
        raise Invalid(
            f"{flag} cannot read {text!r}. Give today, yesterday, a span such as 30m, 6h, 2d or "
            "1w, a date such as 2026-03-01, or a time such as 2026-03-01T09:30:00Z."
        ) from None


def parse_past(text: str, now: float) -> float:
    """A moment to look back at. A time of day means the last one."""
    forms = (_span_ago, _named_day, _epoch_seconds, _last_time_of_day, _dated)
    try:
        moment = _read(text.strip().removesuffix(" ago"), now, None, *forms)
    except _UNREADABLE:
        raise Invalid(
            f"Cannot read the time {text!r}. Give a span such as 30m or 6h, a time of day such as "
            "03:15, or a date and time such as 2026-03-01T09:30, local unless it ends in Z."
        ) from None
    # A second's grace, for a time that was rounded up.
    if moment > now + 1:
        raise Invalid(f"The time {text!r} is in the future. Give a past one, such as 30m.")
    return max(moment, 0)


def parse_future(text: str, zone: str, now: float) -> float:
    """A moment to act at. A time of day means the next one."""
    try:
        moment = _read(text, now, ZoneInfo(zone), _next_time_of_day, _dated)
    except _UNREADABLE:
        raise Invalid(
            f'--at cannot read {text[:80]!r}. Give a time such as 17:30, "tomorrow 9am", '
            '"2027-03-01 09:00" or 2027-03-01T09:00:00Z.'
        ) from None
    if moment <= now:
        raise Invalid(f"--at {text[:80]!r} has passed: it is {show(now, zone)}. Give a later time.")
    if moment - now > _LONGEST:
        raise Invalid(f"--at {text[:80]!r} is over ten years away. Check the year.")
    return moment


def time_of_day(text: str) -> time | None:
    """What a clock shows, such as 07:30 or 7am. None for anything else."""
    try:
        days, clock = _time_of_day(_tidy(text)) or (None, None)
    except ValueError:
        return None
    return clock if days is None else None


def exact_span(seconds: float) -> str:
    """The reverse of `parse_span`."""
    parts = []
    for unit, size in UNIT_SECONDS.items():
        count, seconds = (seconds, 0) if size == 1 else divmod(seconds, size)
        parts += [f"{count:g}{unit}"] if count else []
    return "".join(parts)


def hour_of_day(hour: int, half: str) -> int:
    """From a 12-hour clock, whose `half` is am or pm."""
    return hour % 12 + 12 * (half.upper() == "PM")


def show(moment: float, zone: str) -> str:
    local = datetime.fromtimestamp(moment, ZoneInfo(zone))
    return local.strftime("%a %Y-%m-%d %H:%M:%S %Z").replace(":00 ", " ")


def _read(text: str, now: float, zone: ZoneInfo | None, *forms: _Form) -> float:
    for form in forms:
        if (moment := form(_tidy(text), now, zone)) is not None:
            return moment
    raise ValueError(text)


def _tidy(text: str) -> str:
    return " ".join(text.split())


def _length(words: str) -> float | None:
    if not re.fullmatch(f"(?:{_PART})+", words.lower()):
        return None
    parts = re.findall(f"{_PART}(?![a-z])", words.lower())
    return sum(float(count) * UNIT_SECONDS[unit[0]] for count, unit in parts)


def _span_ago(words: str, now: float, zone: ZoneInfo | None) -> float | None:
    seconds = _length(words)
    return None if seconds is None or re.fullmatch(_MINUTES_OR_MONTHS, words) else now - seconds


def _named_day(words: str, now: float, zone: ZoneInfo | None) -> float | None:
    ago = _DAYS_AGO.get(words.lower())
    return None if ago is None else _on_day(-ago, time(), now, zone)


def _epoch_seconds(words: str, now: float, zone: ZoneInfo | None) -> float | None:
    return float(words) if re.fullmatch(r"[0-9]{9,12}(\.[0-9]+)?", words) else None


def _last_time_of_day(words: str, now: float, zone: ZoneInfo | None) -> float | None:
    if not (found := _time_of_day(words)):
        return None
    days, clock = found
    if days is None:
        days = 0 if _on_day(0, clock, now, zone) <= now else -1
    return _on_day(days, clock, now, zone)


def _next_time_of_day(words: str, now: float, zone: ZoneInfo | None) -> float | None:
    if not (found := _time_of_day(words)):
        return None
    days, clock = found
    if days is None:
        days = 1 if _on_day(0, clock, now, zone) <= now else 0
    return _on_day(days, clock, now, zone)


def _time_of_day(words: str) -> tuple[int | None, time] | None:
    """How many days from today, if the words say, and what the clock shows."""
    found = re.fullmatch(_CLOCK, words.upper())
    if not found or not (found[3] or found[5]):
        return None
    hour = int(found[2])
    if found[5]:
        if not 1 <= hour <= 12:
            raise ValueError(words)
        hour = hour_of_day(hour, found[5])
    days = {"TODAY ": 0, "TOMORROW ": 1}.get(found[1])
    return days, time(hour, int(found[3] or 0), int(found[4] or 0))


def _on_day(days: int, clock: time, now: float, zone: ZoneInfo | None) -> float:
    day = datetime.fromtimestamp(now, zone).date() + timedelta(days)
    return datetime.combine(day, clock, zone).timestamp()


def _dated(words: str, now: float, zone: ZoneInfo | None) -> float:
    moment = _iso(words)
    return moment.replace(tzinfo=moment.tzinfo or zone).timestamp()


def _date_or_zoned_time(words: str, now: float, zone: ZoneInfo | None) -> float:
    if _iso(words).tzinfo is None and len(words) > len("2026-03-01"):
        raise Invalid(
            f"--since {words!r} has no time zone, and stored times are UTC. "
            "End it with Z for UTC, or with an offset such as +02:00."
        )
    return _dated(words, now, zone)


def _iso(words: str) -> datetime:
    return datetime.fromisoformat(re.sub(r" ?UTC$", "Z", words.upper()))
