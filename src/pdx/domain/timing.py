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
# A look that comes later than this was not slow: the box did not run, or the clock jumped.
_SLACK_SECONDS = 60
# As in cron, a clock that is set back by less than this does not repeat a turn.
_SMALL_CORRECTION = 3 * 3600


@dataclass(frozen=True)
class Timing:
    """With neither `cron` nor `every`, it happens once."""

    zone: str
    cron: str | None = None
    every: float | None = None
    # For one that happens once, and was set by a span and not by a time of day.
    after: float | None = None

    @property
    def kind(self) -> Literal["cron", "every", "at"]:
        return "cron" if self.cron else "every" if self.every else "at"

    def following(self, due: float, now: float) -> float | None:
        """The first turn after `now`, given the last that fell due. Missed turns are dropped."""
        if self.every:
            return next_beat(due, self.every, now)
        return _next_match(self.cron, self.zone, now) if self.cron else None

    def no_later_than_due(self, next_at: float, now: float) -> float:
        """`next_at`, brought forward if the clock has been set back since it was worked out."""
        if longest := self.every or self.after:
            return min(next_at, now + longest)
        sooner = self.following(next_at, now)
        if sooner is None or sooner >= next_at:
            return next_at
        just_taken = sooner - now < _SMALL_CORRECTION and self.following(sooner, sooner) == next_at
        return next_at if just_taken else sooner


def time_away(due: float, now: float) -> float:
    """How long the box was away, judged by a look that was due then and is taken now."""
    return now - due if now - due > _SLACK_SECONDS else 0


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
