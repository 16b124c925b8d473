"""Whether a daemon that is up makes progress.

The daemon is asked each time and no verdict is kept, so none outlasts a pause or a clock change.
"""

import os
import shlex
import time
from typing import Literal, TypedDict

from pdx.store.maintenance import installation
from pdx.supervisor import presence
from pdx.system import sockets
from pdx.system.files import on_disk
from pdx.system.locks import is_locked
from pdx.system.paths import Paths

ANSWER_SECONDS = 5.0
# More than a start with a migration, or a close with its grace times, should take.
BUSY_SECONDS = 80.0
_AFRESH = "pdx close && pdx open"


class Trouble(TypedDict):
    kind: Literal["moved", "lost", "unlocked", "stopped", "hung", "failing", "outdated"]
    cause: str
    command: str


def trouble(paths: Paths, seconds: float | None = None) -> Trouble | None:
    daemon, seconds = presence.find(paths), seconds or ANSWER_SECONDS
    if daemon is None:
        if paths.lock.exists():
            return None
        if not _ping(paths, seconds):
            # Reading the process table is too slow for each look at a store that was never opened.
            return None if paths.database.exists() else lost(paths)
        cause = f"The daemon is running, but {paths.lock} was removed."
        return Trouble(kind="unlocked", cause=cause, command="pdx open")
    if daemon.pid in (None, os.getpid()):
        return None
    if former := moved_from(paths):
        cause = f"The data dir was moved from {former}, where the daemon and its agents look."
        return Trouble(kind="moved", cause=cause, command=_AFRESH)
    found = _examine(paths, daemon, seconds)
    theirs = daemon.installation
    if found and theirs and theirs.rank > installation.rank():
        # This version may not restart it. The launchers are its own, while its files last.
        own = f"{shlex.quote(str(paths.bin / 'pdx'))} open"
        found["command"] = _AFRESH if theirs.is_replaced else own
    # One that has stopped meanwhile has no trouble.
    return found if found and presence.find(paths) == daemon else None


def moved_from(paths: Paths) -> str | None:
    """Where the data dir was when the box was last open, if it was moved and not copied."""
    daemon = presence.last(paths)
    if not (daemon and daemon.data) or on_disk(daemon.data) == on_disk(paths.data):
        return None
    other = os.path.join(daemon.data, paths.lock.name)
    has_left = not is_locked(other) if is_locked(paths.lock) else not os.path.exists(other)
    return daemon.data if has_left else None


def lost(paths: Paths) -> Trouble | None:
    """For a data dir with no lock file, which each box that has been opened has."""
    from pdx.hosts import box_processes

    if not box_processes.find(paths.data).processes:
        return None
    cause = f"The box is still running, but its files in {paths.data} are gone. Put them back, or"
    return Trouble(kind="lost", cause=f"{cause} close it.", command="pdx close")


def failing(pid: int | None, error: str) -> Trouble:
    cause = f"The daemon (pid {pid}) keeps failing: {error}"
    return Trouble(kind="failing", cause=cause, command="pdx open")


def _examine(paths: Paths, daemon: presence.Daemon, seconds: float) -> Trouble | None:
    who = f"The daemon (pid {daemon.pid})"
    if daemon.busy_since is not None and time.monotonic() - daemon.busy_since < BUSY_SECONDS:
        return None
    # A short wait first, so that a stopped one is named without the long one.
    pong = _ping(paths, 0.2)
    if pong is None and _is_stopped(daemon.pid):
        return Trouble(kind="stopped", cause=f"{who} was stopped by a signal.", command="pdx open")
    if (pong := pong or _ping(paths, seconds)) is None:
        cause = f"{who} did not answer within {seconds:g} s."
        if not paths.control_socket.exists():
            cause = f"{who} cannot be reached, because {paths.control_socket} is missing."
        return Trouble(kind="hung", cause=cause, command="pdx open")
    if error := pong.get("trouble"):
        return failing(daemon.pid, str(error))
    if daemon.installation is None or daemon.installation.rank < installation.rank():
        cause = f"{who} is of an older version than this command."
        return Trouble(kind="outdated", cause=cause, command="pdx open")
    return None


def _ping(paths: Paths, seconds: float) -> dict[str, object] | None:
    reply = sockets.exchange(paths.control_socket, {"kind": "ping"}, seconds)
    return reply and reply.get("data", {"trouble": reply.get("error")})


def _is_stopped(pid: int | None) -> bool:
    import psutil

    try:
        return psutil.Process(pid).status() in (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP)
    except psutil.Error:
        return False
