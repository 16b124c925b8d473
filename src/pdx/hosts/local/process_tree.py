"""Finds and ends the processes of one run, and no others."""

import os
import signal
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress

import psutil

from pdx.hosts import shim
from pdx.hosts.local.evidence import Record
from pdx.system.waiting import wait_for

# In the environment of all that a run starts. It finds orphans when no shim is there to.
MARK = "PDX_RUN_MARK"
KILL_SECONDS = 10.0


class Tree:
    """Everything under a run's shim. A process that was seen once stays a member."""

    def __init__(self, record: Record | None, mark: str) -> None:
        self._record = record
        self._mark = mark
        self._seen: set[psutil.Process] = set()

    def end(self, grace: float, known_empty: Callable[[], bool] = lambda: False) -> bool:
        """Say whether all have ended. `known_empty` saves reading the whole process table."""
        deadline = time.monotonic() + grace
        while not known_empty() and (members := self._members()):
            # A stopped process acts on TERM only once it is continued.
            _send(members, signal.SIGTERM, signal.SIGCONT)
            left = deadline - time.monotonic()
            if left <= 0 or not wait_for(lambda: not any(map(_runs, self._seen)), left):
                return wait_for(self._kill, KILL_SECONDS)
            wait_for(known_empty, 0.02)
        return True

    def _kill(self) -> bool:
        members = self._members()
        _send(members, signal.SIGKILL)
        return not members

    def _members(self) -> list[psutil.Process]:
        table = _Table.fresh()
        roots = {process.pid for process in self._seen if _runs(process)}
        spared = {os.getpid()}
        if self._record and self._record.program.is_alive():
            roots.add(self._record.program.pid)
        if self._record and self._record.shim.is_alive():
            # It has the exit status to write, and leaves by itself.
            spared.add(self._record.shim.pid)
            roots.add(self._record.shim.pid)
        # The panes of a tmux server that the run started carry its mark, but may be a person's.
        roots |= {p for p, m in table.marks.items() if m == self._mark and not table.in_tmux(p)}
        found, pending = set(roots), list(roots)
        while pending:
            for pid in table.children[pending.pop()]:
                ours = table.marks.get(pid) in (None, self._mark) and pid not in table.tmux_servers
                if ours and pid not in found:
                    found.add(pid)
                    pending.append(pid)
        members = [table.processes[pid] for pid in found - spared if pid in table.processes]
        self._seen.update(members)
        return members


class _Table:
    """The live processes at one moment."""

    _reading = threading.Lock()
    _latest: "_Table | None" = None

    @classmethod
    def fresh(cls) -> "_Table":
        """One that was begun after this call. Runs that stop together share the reading."""
        asked = time.monotonic_ns()
        with cls._reading:
            if cls._latest is None or cls._latest.begun <= asked:
                cls._latest = cls()
            return cls._latest

    def __init__(self) -> None:
        self.begun = time.monotonic_ns()
        self.processes: dict[int, psutil.Process] = {}
        self.parents: dict[int, int] = {}
        self.children: dict[int, list[int]] = defaultdict(list)
        self.marks: dict[int, str | None] = {}
        self.tmux_servers: set[int] = set()
        # Not process_iter: its cache is shared by threads, and outlives the reuse of a pid.
        for pid in psutil.pids():
            with suppress(psutil.Error, OSError):
                self._add(psutil.Process(pid))

    def _add(self, process: psutil.Process) -> None:
        with process.oneshot():
            if _is_zombie(process):
                return
            pid, parent, name = process.pid, process.ppid(), process.name()
        self.processes[pid] = process
        self.parents[pid] = parent
        self.children[parent].append(pid)
        if name in ("tmux", "tmux: server"):
            self.tmux_servers.add(pid)
        self.marks[pid] = process.environ().get(MARK)

    def in_tmux(self, pid: int) -> bool:
        """Whether a tmux server is nearer above it than a shim. The daemon is under tmux too."""
        visited = set()
        while pid in self.parents and pid not in visited:
            visited.add(pid)
            if pid in self.tmux_servers:
                return True
            pid = self.parents[pid]
            if pid in self.processes and _is_shim(self.processes[pid]):
                return False
        return False


def _is_shim(process: psutil.Process) -> bool:
    try:
        return any(word.startswith(shim.__path__[0]) for word in process.cmdline()[2:3])
    except (psutil.Error, OSError):
        return False


def _is_zombie(process: psutil.Process) -> bool:
    # A process whose first thread has ended shows as a zombie while its others still run.
    return process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1


def _runs(process: psutil.Process) -> bool:
    try:
        return process.is_running() and not _is_zombie(process)
    except psutil.Error:
        return False


def _send(processes: Iterable[psutil.Process], *signals: int) -> None:
    for process in processes:
        # psutil checks that the pid is still this process.
        with suppress(psutil.Error):
            for number in signals:
                process.send_signal(number)
