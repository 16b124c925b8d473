import os
from typing import TypedDict

from pdx.cli.shared import context, output
from pdx.cli.shared.caller import require_person


class Answer(TypedDict):
    removed: str | None
    open: bool


def command(as_json: output.Json = False) -> None:
    """Remove the service. An open box stays open.

    Example:
      pdx service uninstall
    """
    from pdx.daemon import lifecycle
    from pdx.daemon.service import managers, setup
    from pdx.supervisor import presence
    from pdx.supervisor.box import Box

    require_person("remove the service")
    paths = context.paths()
    if manager := managers.installed(paths, os.environ):
        with lifecycle.turn(paths):
            setup.uninstall(Box.at(paths, os.environ), manager)
    is_open = presence.find(paths) is not None
    if as_json:
        output.ok(**Answer(removed=str(manager.file) if manager else None, open=is_open))
        return
    output.say(f"Removed {manager.file}" if manager else "No service is installed for this box.")
    if manager and is_open:
        output.say("The box is still open. To close it: pdx close")
