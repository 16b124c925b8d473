from pdx.cli import output, timed
from pdx.cli.pdx import _standing
from pdx.store.timed import MONITORS


def command(name: timed.Name, as_json: output.Json = False) -> None:
    """Remove a monitor. Work that it has queued stays.

    Example:
      pdx monitor remove upstream
    """
    _standing.remove(MONITORS, name, as_json)
