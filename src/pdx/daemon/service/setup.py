"""Installing, removing, starting and stopping the service. None of these disturbs an agent."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from pdx.daemon import lifecycle
from pdx.daemon.service import managers
from pdx.daemon.service.definition import Definition, advice, daemon_argv, left_behind
from pdx.daemon.service.managers import Manager
from pdx.domain.errors import ProcessError
from pdx.domain.text import printable
from pdx.hosts import box_processes
from pdx.store.maintenance import installation
from pdx.store.records import scopes
from pdx.supervisor import presence
from pdx.supervisor.box import Box
from pdx.system.files import write_atomic
from pdx.system.waiting import Stopwatch, wait_for

_PATIENCE_SECONDS = 90


def require_manager(box: Box) -> Manager:
    if manager := managers.find(box.paths, box.env):
        return manager
    raise ProcessError(
        "Neither systemctl nor launchctl is on PATH, so there is nothing to run a service. "
        "Have your own init system run: pdx daemon run"
    )


def install(box: Box, manager: Manager, definition: Definition) -> None:
    """Write and enable it, then let it take over from whichever daemon is running."""
    file = manager.file
    before = file.read_bytes() if file.exists() else None
    file.parent.mkdir(parents=True, exist_ok=True)
    write_atomic(file, manager.render(definition), 0o644)
    try:
        manager.enable()
    except ProcessError as error:
        if before is None:
            file.unlink()
        else:
            write_atomic(file, before, 0o644)
        raise ProcessError(
            f"{error} Nothing was changed. Run this in a login session of your own, without sudo."
        ) from None
    was_open = presence.find(box.paths) is not None
    _relieve_daemon(box)
    try:
        manager.let_go()
        _start_service(box, manager)
    except ProcessError:
        if was_open:
            lifecycle.start_daemon(box.paths, [])
        raise


def uninstall(box: Box, manager: Manager) -> None:
    """An open box stays open, with its daemon back where `pdx open` puts it."""
    was_serving = manager.pid() is not None and presence.find(box.paths) is not None
    if was_serving:
        lifecycle.require_not_older(box.paths)
        _relieve_daemon(box)
    try:
        (manager.let_go if was_serving else manager.stop)()
        manager.remove()
    finally:
        if was_serving:
            lifecycle.start_daemon(box.paths, [])


def point_here(box: Box) -> None:
    """Have the service, if there is one, run this installation from its next start."""
    if manager := managers.installed(box.paths, box.env):
        # If the manager is out of reach, it reads the file at the next login.
        with suppress(ProcessError):
            manager.point_at(daemon_argv())


def guarded_folders(box: Box, manager: Manager) -> list[str]:
    """The box's own folders and its repos, where the service may be kept from reading them."""
    places = [box.paths.data, box.paths.user, Path(installation.package())]
    if box.paths.database.exists():
        with box.store.read() as tx:
            known = (each.scope.canonical_path for each in scopes.listing(tx))
            places += map(Path, filter(None, known))
    return manager.guarded(places)


def guarded_advice(folders: list[str]) -> str:
    return (
        "macOS keeps a launchd agent out of Documents, Desktop, Downloads, cloud folders and "
        f"other volumes. The box needs {', '.join(folders) or 'none of them so far'}. To work "
        f"there, give {os.path.realpath(sys.executable)} Full Disk Access in System Settings, "
        "under Privacy & Security."
    )


def start_daemon(box: Box, flags: list[str], afresh: bool = False) -> None:
    """For `pdx open`: through the service if there is one, and else directly."""
    if manager := managers.installed(box.paths, box.env):
        why = "It takes no flags."
        try:
            if manager.point_at(daemon_argv()) or afresh:
                manager.let_go()
            if not flags:
                _start_service(box, manager)
                if missing := left_behind(box.paths, box.env):
                    print(printable(advice(box.paths, missing)), file=sys.stderr)
                return
        except ProcessError as error:
            why = error.message
        print(f"Opening the box without its service. {printable(why)}", file=sys.stderr)
    lifecycle.start_daemon(box.paths, flags, box.env)


def stop_service(box: Box) -> None:
    """For `pdx close`: the manager would restart a hung daemon that had to be killed."""
    if manager := managers.installed(box.paths, box.env):
        # Out of the manager's reach, as over ssh, the daemon can still be asked to stop.
        with suppress(ProcessError):
            manager.stop()


def _start_service(box: Box, manager: Manager) -> None:
    manager.start()
    waited = Stopwatch()

    def answers() -> bool:
        return lifecycle.ask(box.paths, {"kind": "ping"}) is not None

    def has_died() -> bool:
        # launchd shows no pid for its first moments.
        return waited.read() > 3 and manager.pid() is None

    wait_for(lambda: answers() or has_died(), _PATIENCE_SECONDS, 0.1)
    if not answers():
        manager.stop()
        raise ProcessError(f"The service did not start. To see why: {manager.logs}")


def _relieve_daemon(box: Box) -> None:
    """Stop the daemon, and leave its agents for the next one."""
    box_processes.stop_daemons(box_processes.find(box.paths.data).daemons)
    if not wait_for(lambda: not presence.find(box.paths), _PATIENCE_SECONDS):
        raise ProcessError("The daemon did not stop. Run `pdx close`, then try again.")
