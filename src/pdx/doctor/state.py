"""The data dir, the database and the daemon. Nothing here repairs or migrates."""

import os
import shlex
import shutil
from collections.abc import Callable

from pdx.doctor.check import Check
from pdx.domain.errors import PdxError
from pdx.domain.roles import MIB
from pdx.store import migrations
from pdx.store.connection import Damaged
from pdx.store.maintenance import soundness
from pdx.supervisor import presence
from pdx.system import locks
from pdx.system.paths import Paths
from pdx.views import daemon_health

_SECONDS = 10
_TOO_LITTLE, _LITTLE = 50 * MIB, 1024 * MIB
_ELSEWHERE = "Name another directory, with --data-dir or PDX_DATA_DIR."


def data_dir(paths: Paths) -> Check:
    name, data = "data dir", paths.data
    if not os.path.lexists(data):
        parent = next(folder for folder in data.parents if os.path.exists(folder))
        if parent.is_dir() and os.access(parent, os.W_OK | os.X_OK):
            return Check(name, "ok", f"{data} will be made by `pdx open`.")
        return Check(name, "fail", f"{data} cannot be made in {parent}.", _ELSEWHERE)
    if not data.is_dir():
        return Check(name, "fail", f"{data} is not a directory.", _ELSEWHERE)
    status, quoted = data.stat(), shlex.quote(str(data))
    if status.st_uid != os.geteuid():
        return Check(name, "fail", f"{data} belongs to another user.", _ELSEWHERE)
    if (mode := status.st_mode & 0o777) != 0o700:
        detail = f"{data} has mode {mode:o}; it should be open to you alone."
        return Check(name, "fail", detail, f"Run: chmod 700 {quoted}")
    return Check(name, "ok", f"{data} is private.")


def database(paths: Paths) -> Check:
    name, path = "database", paths.database
    if not os.path.lexists(path):
        return Check(name, "ok", "None yet; `pdx open` makes it.")
    try:
        version = soundness.verify(path, _SECONDS)
    except Damaged as error:
        fix = "Run `pdx restore FILE` on a backup, or start afresh with: pdx init --clean"
        return Check(name, "fail", f"{path} is damaged ({error.cause}).", fix)
    except PdxError as error:
        return Check(name, "fail", error.message, "Do that, then run: pdx doctor")
    if version < migrations.head():
        detail = f"{path} is sound, and from an older version."
        return Check(name, "warn", detail, "To back it up and upgrade it, run: pdx init")
    return Check(name, "ok", f"{path} is sound ({_size(path.stat().st_size)}).")


def disk(paths: Paths) -> Check:
    place = next(folder for folder in (paths.data, *paths.data.parents) if os.path.exists(folder))
    free = shutil.disk_usage(place).free
    detail = f"{_size(free)} free."
    if free >= _LITTLE:
        return Check("disk", "ok", detail)
    fix = f"Free some space on the disk that holds {place}. Old logs in {paths.runs} may go."
    return Check("disk", "fail" if free < _TOO_LITTLE else "warn", detail, fix)


def daemon(paths: Paths, answers: Callable[[], bool]) -> Check:
    if trouble := daemon_health.trouble(paths):
        fix = f"Run: {trouble['command']}"
        # An older daemon works on for as long as it has its files.
        works = trouble["kind"] == "outdated" and _has_its_files(paths)
        return Check("daemon", "warn" if works else "fail", trouble["cause"], fix)
    if not locks.is_locked(paths.lock):
        if paths.control_socket.exists():
            detail = "The daemon ended without closing the box, and agents may still be running."
            return Check("daemon", "warn", detail, "To adopt them, run: pdx open")
        if not paths.lock.exists() and (lost := daemon_health.lost(paths)):
            return Check("daemon", "fail", lost["cause"], f"Run: {lost['command']}")
        return Check("daemon", "ok", "The box is closed.")
    if answers():
        return Check("daemon", "ok", "The box is open, and the daemon answers.")
    fix = "If that lasts, run: pdx open"
    return Check("daemon", "fail", "The daemon is running, but does not answer yet.", fix)


def _has_its_files(paths: Paths) -> bool:
    theirs = (found := presence.find(paths)) and found.installation
    return bool(theirs and not theirs.is_replaced)


def _size(count: int) -> str:
    return f"{count / 1024 / MIB:.1f} GiB" if count >= 1024 * MIB else f"{count / MIB:.1f} MiB"
