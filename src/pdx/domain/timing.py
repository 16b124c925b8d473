"""When timed work is due. Every function takes the moment from its caller."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

from pdx.domain.errors import Invalid

_UNITS = {"w": 7 * 86400, "d": 86400, "h": 3600, "m": 60, "s": 1}
_PART = r"([0-9]{1,9}(?:\.[0-9]+)?) ?(s|m|h|d|w|(?:sec|second|min|minute|hr|hour|day|week)s?) ?"
_LONGEST = 3660 * 86400
_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


@dataclass(frozen=True)
class Timing:
    """With neither `cron` nor `every`, it happens once."""

    zone: str
    cron: str | None = None
    every: float | None = None

    @property
    def kind(self) -> Literal["cron", "every", "at"]:
        return "cron" if self.cron else "every" if self.every else "at"

    def following(self, due: float, now: float) -> float | None:
        """The first turn after `now`, given the last that fell due. Missed turns are dropped."""
        if self.every:
            return next_beat(due, self.every, now)
        return _next_match(self.cron, self.zone, now) if self.cron else None


def next_beat(due: float, every: float, now: float) -> float:
    """Keeps to the beat of `due`, so that lateness does not add up."""
    return due + (max(now - due, 0) // every + 1) * every


def _next_match(cron: str, zone: str, now: float) -> float | None:
    from cronsim import CronSim

    matches = (match.timestamp() for match in CronSim(cron, _local(now, zone)))
    # In the hour that comes twice, cronsim offers a fixed time's first pass again.
    return next((moment for moment in matches if moment > now), None)


def _local(moment: float, zone: str) -> datetime:
    return datetime.fromtimestamp(moment, ZoneInfo(zone))


def parse_cron(text: str, zone: str, now: float) -> Timing:
    from cronsim import CronSimError

    line = " ".join(text.split())
    line = _NICKNAMES.get(line.lower(), line)
    try:
        if len(line.split()) != 5:
            raise CronSimError("It needs five fields")
        if _next_match(line, zone, now) is None:
            raise CronSimError("No date fits it")
    except (CronSimError, ValueError, TypeError) as error:
        why = error if isinstance(error, CronSimError) else "A field is malformed"
        raise Invalid(
            f"--cron cannot use {text[:80]!r}. {why}. Give minute, hour, day of month, month and "
            'weekday in quotes, such as "30 9 * * mon-fri", or @hourly, @daily or @weekly.'
        ) from None
    return Timing(zone, cron=line)


def parse_span(text: str, flag: str) -> float:
    words = " ".join(text.lower().split())
    if not re.fullmatch(f"(?:{_PART})+", words):
        raise Invalid(
            f"{flag} cannot read {text[:80]!r}. Give a number and a unit, such as 45s, 10m, "
            "1h30m, 2d or 1w."
        )
    if re.fullmatch(r"[\d.\s]+M\s*", text):
        raise Invalid(
            f"{flag} is {text[:80]!r}, and M could mean minutes or months. Write m for minutes, "
            "or count in days, such as 30d."
        )
    parts = re.findall(f"{_PART}(?![a-z])", words)
    seconds = sum(float(count) * _UNITS[unit[0]] for count, unit in parts)
    if not 1 <= seconds <= _LONGEST:
        raise Invalid(f"{flag} is {text[:80]!r}. Give between one second and ten years.")
    return seconds


def exact_span(seconds: float) -> str:
    """The reverse of `parse_span`."""
    parts = []
    for unit, size in _UNITS.items():
        count, seconds = (seconds, 0) if size == 1 else divmod(seconds, size)
        parts += [f"{count:g}{unit}"] if count else []
    return "".join(parts)


def parse_moment(text: str, zone: str, now: float) -> float:
    """A future date and time, or a time of day, which means the next one."""
    words = " ".join(text.upper().split())
    try:
        moment = _time_of_day(words, zone, now) or _dated(words, zone)
        seconds = moment.timestamp()
    except (ValueError, OverflowError):
        raise Invalid(
            f'--at cannot read {text[:80]!r}. Give a time such as 17:30, "tomorrow 9am", '
            '"2027-03-01 09:00" or 2027-03-01T09:00:00Z.'
        ) from None
    if seconds <= now:
        raise Invalid(f"--at {text[:80]!r} has passed: it is {show(now, zone)}. Give a later time.")
    if seconds - now > _LONGEST:
        raise Invalid(f"--at {text[:80]!r} is over ten years away. Check the year.")
    return seconds


def _time_of_day(words: str, zone: str, now: float) -> datetime | None:
    found = re.fullmatch(r"(TODAY |TOMORROW )?(\d\d?)(?::(\d\d)(?::(\d\d))?)? ?(AM|PM)?", words)
    if not found or not (found[3] or found[5]):
        return None
    hour = int(found[2])
    if found[5]:
        if not 1 <= hour <= 12:
            raise ValueError(words)
        hour = hour % 12 + 12 * (found[5] == "PM")
    clock = time(hour, int(found[3] or 0), int(found[4] or 0))
    today = datetime.combine(_local(now, zone), clock, ZoneInfo(zone))
    later = found[1] == "TOMORROW " if found[1] else today.timestamp() <= now
    return today + timedelta(days=later)


def _dated(words: str, zone: str) -> datetime:
    moment = datetime.fromisoformat(re.sub(r" ?UTC$", "Z", words))
    return moment if moment.tzinfo else moment.replace(tzinfo=ZoneInfo(zone))


def show(moment: float, zone: str) -> str:
    return _local(moment, zone).strftime("%a %Y-%m-%d %H:%M:%S %Z").replace(":00 ", " ")


def iso(moment: float | None) -> str | None:
    return None if moment is None else f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%dT%H:%M:%SZ}"
