from pdx.cli.shared import output, scheduling
from pdx.store.scheduling.timetable import MONITORS


def command(name: scheduling.Name, as_json: output.Json = False) -> None:
    """Remove a monitor. Work that it has queued stays.

    Example:
      pdx monitor remove upstream
    """
    scheduling.remove(MONITORS, name, as_json)
