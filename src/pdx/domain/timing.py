"""When timed work is due. Every function takes the moment from its caller."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal
from zoneinfo import ZoneInfo

from pdx.domain.errors import Invalid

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

    local = datetime.fromtimestamp(now, ZoneInfo(zone))
    matches = (match.timestamp() for match in CronSim(cron, local))
    # In the hour that comes twice, cronsim offers a fixed time's first pass again.
    return next((moment for moment in matches if moment > now), None)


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


def iso(moment: float | None) -> str | None:
    return None if moment is None else f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%dT%H:%M:%SZ}"
