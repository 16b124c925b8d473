from pdx.cli.shared import output, scheduling
from pdx.store.scheduling.timetable import SCHEDULES


def command(name: scheduling.Name, as_json: output.Json = False) -> None:
    """Remove a schedule. Work that it has queued stays.

    Example:
      pdx schedule remove deps
    """
    scheduling.remove(SCHEDULES, name, as_json)
