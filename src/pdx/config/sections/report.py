"""When the report is sent."""

from datetime import time
from typing import Annotated, ClassVar

from pydantic import BeforeValidator

from pdx.config.section import Section
from pdx.domain.moments import time_of_day


def _a_time_of_day(spelling: object) -> str:
    clock = spelling if isinstance(spelling, time) else time_of_day(str(spelling))
    if clock is None:
        raise ValueError('must be a time of day, such as "07:30" or "7am"')
    return clock.isoformat()


class DailyReport(Section):
    table: ClassVar[str] = "report"

    at: Annotated[str, BeforeValidator(_a_time_of_day)] | None = None
