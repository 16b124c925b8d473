"""Finding and ending what a set-up, a check or a git hook started, and nothing else."""

import os
import signal
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from pdx.system.waiting import wait_for
from pdx.workspace.isolation import keeper

if TYPE_CHECKING:
    from psutil import Process

_GRACE_SECONDS = 2.0
_KILL_SECONDS = 10.0


def end(variable: str, is_wanted: Callable[[str], bool]) -> None:
    """End each process with such a value in its environment, and all under it or in its session."""
    found = _find(variable, is_wanted)
    if not found:
        return
    # A stopped process acts on TERM only once it is continued.
    _send(found, signal.SIGTERM, signal.SIGCONT)
    wait_for(lambda: not any(map(_runs, found)), _GRACE_SECONDS)

    def kill() -> bool:
        left = {*_find(variable, is_wanted), *filter(_runs, found)}
        # Keepers go last, since they are how a process that is born meanwhile is found.
        _send({each for each in left if not _is_keeper(each)} or left, signal.SIGKILL)
        return not left

    wait_for(kill, _KILL_SECONDS)


def _find(variable: str, is_wanted: Callable[[str], bool]) -> set["Process"]:
    import psutil

    everyone, marked = [], []
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            everyone.append(process := psutil.Process(pid))
            if (value := process.environ().get(variable)) and is_wanted(value):
                marked.append(process)
    return _with_their_kin(marked, everyone) if marked else set()


def _with_their_kin(marked: list["Process"], everyone: list["Process"]) -> set["Process"]:
    import psutil

    children: dict[int, list[Process]] = defaultdict(list)
    sessions: dict[Process, int] = {}
    tmux_servers = []
    for process in everyone:
        with suppress(psutil.Error, OSError), process.oneshot():
            children[process.ppid()].append(process)
            sessions[process] = os.getsid(process.pid)
            is_zellij = "zellij" in process.name() and "--server" in process.cmdline()
            if is_zellij or process.name() in ("tmux", "tmux: server"):
                tmux_servers.append(process)

    def under(roots: list["Process"]) -> set["Process"]:
        found, pending = set(roots), list(roots)
        while pending:
            born = [child for child in children[pending.pop().pid] if child not in found]
            found.update(born)
            pending += born
        return found

    # A tmux server that a set-up started may hold the person's shells by now. The box itself may
    # be under one too, so only one that has the mark counts.
    spared = under([server for server in tmux_servers if server in marked]) | {psutil.Process()}
    marked = [process for process in marked if process not in spared]
    theirs = {sessions[process] for process in marked if process in sessions} - {os.getsid(0)}
    mates = [process for process, session in sessions.items() if session in theirs]
    return set(filter(_runs, under(marked + mates) - spared))


def _is_keeper(process: "Process") -> bool:
    import psutil

    with suppress(psutil.Error, OSError):
        return process.cmdline()[2:3] == [keeper.__file__]
    return False


def _runs(process: "Process") -> bool:
    import psutil

    with suppress(psutil.Error, OSError):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _send(processes: set["Process"], *signals: int) -> None:
    import psutil

    # Keepers hear first, so that a command which exits 0 when asked to stop has not passed.
    for process in sorted(processes, key=_is_keeper, reverse=True):
        # psutil checks that the pid is still this process.
        with suppress(psutil.Error):
            for number in signals:
                process.send_signal(number)
