from typing import ClassVar

from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from pdx.config.section import Section


class Scheduling(Section):
    table: ClassVar[str] = "timed"

    monitor_bytes: PositiveInt = 64 * 1024
    monitor_failures: PositiveInt = 3
    monitor_backlog: PositiveInt = 3
    agent_pending: NonNegativeInt = 5
    agent_daily: NonNegativeInt = 24
    agent_monitor_hours: PositiveFloat = 24
