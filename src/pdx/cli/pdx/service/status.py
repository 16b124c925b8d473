import os

from pdx.cli.shared import context, output
from pdx.supervisor import presence


def command(as_json: output.Json = False) -> None:
    """Say whether the service is installed and running.

    Example:
      pdx service status
    """
    from pdx.daemon.service import managers

    paths = context.paths()
    manager = managers.installed(paths, os.environ)
    pid, is_open = manager and manager.pid(), presence.find(paths) is not None
    if as_json:
        output.ok(
            installed=manager is not None,
            running=pid is not None,
            pid=pid,
            open=is_open,
            manager=manager and manager.kind,
            name=manager and manager.name,
            file=manager and str(manager.file),
        )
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
