import os
from typing import TypedDict

from pdx.cli.shared import context, output
from pdx.supervisor import presence


class Answer(TypedDict):
    installed: bool
    running: bool
    pid: int | None
    open: bool
    manager: str | None
    name: str | None
    file: str | None


def command(as_json: output.Json = False) -> None:
    """Say whether the service is installed and running.

    Example:
      pdx service status
    """
    from pdx.daemon.service import managers

    paths = context.paths()
    manager = managers.installed(paths, os.environ)
    pid, is_open = manager.pid() if manager else None, presence.find(paths) is not None
    if as_json:
        answer = Answer(
            installed=manager is not None,
            running=pid is not None,
            pid=pid,
            open=is_open,
            manager=manager.kind if manager else None,
            name=manager.name if manager else None,
            file=str(manager.file) if manager else None,
        )
        output.ok(**answer)
        return
    if manager is None:
        output.say("No service is installed for this box. To add one: pdx service install")
        return
    if pid:
        state = f"is running, as pid {pid}."
    elif is_open:
        state = "is stopped, and the box was opened without it. To hand over: pdx service install"
    else:
        state = "is stopped. To start it: pdx open"
    output.say(f"{manager.name} {state}\nFile: {manager.file}\nIf it fails: {manager.logs}")
