from pdx.cli import output, timed
from pdx.cli.pdx import _standing
from pdx.store.timed import SCHEDULES


def command(name: timed.Name, as_json: output.Json = False) -> None:
    """Remove a schedule. Work that it has queued stays.

    Example:
      pdx schedule remove deps
    """
    _standing.remove(SCHEDULES, name, as_json)
