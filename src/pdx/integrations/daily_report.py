"""When the report is owed to a destination, and its words there."""

import math
from dataclasses import dataclass

from pdx.config.load import Config
from pdx.config.sections.report import DailyReport
from pdx.domain.moments import parse_past
from pdx.store.messaging import notified
from pdx.store.supervision.spending import local_day
from pdx.store.transaction import Tx
from pdx.system.masking import known
from pdx.views.report import reading, screen
from pdx.views.report.shapes import Report

# The wall clock is looked at this often, since a timer stands still while a laptop sleeps.
LOOK_SECONDS = 30.0


@dataclass(frozen=True)
class Owed:
    destination: str
    # The day whose report this is. One that was missed is sent late, and only the latest.
    day: str
    made_at: float
    report: Report

    @property
    def title(self) -> str:
        return f"Pandora's Box: {screen.summary(self.report)}"

    def text(self, width: int, height: int | None) -> str:
        lines = screen.draw(self.report, width, height)
        return known.masked("\n".join(line.plain for line in lines))


def owed(tx: Tx, config: Config, destination: str) -> Owed | None:
    """It covers all since the last one that went there, so that nothing falls between two."""
    if (at := config.section(DailyReport).at) is None:
        return None
    day = local_day(parse_past(at, tx.now))
    last_day, since = notified.last_report(tx, destination) or ("", None)
    # Later than today, the clock has been set back, and that record is no guide.
    if day <= last_day <= local_day(tx.now):
        return None
    since = since if since is not None and since <= tx.now else None
    return Owed(destination, day, tx.now, reading.report(tx, config, since))


def note_sent(tx: Tx, sent: Owed) -> None:
    notified.record_report(tx, sent.destination, sent.day, sent.made_at)


def look_in(config: Config) -> float:
    """Seconds until it is worth asking again."""
    return math.inf if config.section(DailyReport).at is None else LOOK_SECONDS
