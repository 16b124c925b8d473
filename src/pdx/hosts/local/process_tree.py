"""Finds and ends the processes of one run, and no others."""

import os
import signal
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress

import psutil

from pdx.hosts.local.evidence import Identity, Record
from pdx.system.waiting import Stopwatch, wait_for

# In the environment of all that a run starts. It finds orphans when no shim is there to.
MARK = "PDX_RUN_MARK"
# The mark of what belongs to no run, though a run's shim may have adopted it.
NO_RUN = "/"
# In the environment of a Zellij server that the box started: its session's name, and the run.
SESSION_OF = "PDX_SESSION_OF"
KILL_SECONDS = 10.0
# Of any installation, since a run outlives an upgrade.
_SHIM = "/pdx/hosts/shim/__main__.py"
TMUX_SERVER = ("tmux", "tmux: server")


class Tree:
    """Everything under a run's shim. A process that was seen once stays a member."""

    def __init__(self, record: Record | None, mark: str, noted: Iterable[Identity] = ()) -> None:
        self._record = record
        self._noted = list(noted)
        self._mark = mark
        self._seen: set[psutil.Process] = set()

    def end(self, grace: float, known_empty: Callable[[], bool] = lambda: False) -> bool:
        """Say whether all have ended. `known_empty` saves reading the whole process table."""
        waited = Stopwatch()

        def ended_or_overdue() -> bool:
            return waited.read() >= grace or not any(map(runs, self._seen))

        while not known_empty() and (members := self.members()):
            # A stopped process acts on TERM only once it is continued.
            send(members, signal.SIGTERM, signal.SIGCONT)
            if not wait_for(ended_or_overdue, grace) or waited.read() >= grace:
                return wait_for(self._kill, KILL_SECONDS)
            wait_for(known_empty, 0.02)
        return True

    def _kill(self) -> bool:
        members = self.members()
        send(members, signal.SIGKILL)
        return not members

    def members(self, table: "Table | None" = None) -> list[psutil.Process]:
        table = table or Table.fresh()
        roots = {process.pid for process in self._seen if runs(process)}
        roots |= {each.pid for each in self._noted if each.is_alive()}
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
            member = pending.pop()
            for pid in (*table.children[member], *table.hidden_beside(member)):
                ours = table.marks.get(pid) in (None, self._mark) and pid not in table.tmux_servers
                if ours and pid not in found:
                    found.add(pid)
                    pending.append(pid)
        members = [table.processes[pid] for pid in found - spared if pid in table.processes]
        self._seen.update(members)
        return members


class Table:
    """The live processes at one moment."""

    _reading = threading.Lock()
    _latest: "Table | None" = None

    @classmethod
    def fresh(cls) -> "Table":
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
        # Zellij's count too.
        self.tmux_servers: set[int] = set()
        self._sessions: dict[int, int] = {}
        self._hidden: dict[int, list[int]] = defaultdict(list)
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
        if name in TMUX_SERVER or ("zellij" in name and is_zellij_server(process)):
            self.tmux_servers.add(pid)
        self._sessions[pid] = session = os.getsid(pid)
        env = {}
        with suppress(psutil.AccessDenied):
            env = process.environ()
        self.marks[pid] = env.get(MARK)
        if not env:
            self._hidden[session].append(pid)

    def hidden_beside(self, pid: int) -> list[int]:
        """Those of its session that show no environment, as Apple's own programs do not."""
        session = self._sessions.get(pid, 0)
        return [] if session in (0, os.getsid(0)) else self._hidden[session]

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


def mark_of(pid: int) -> str | None:
    with suppress(psutil.Error, OSError):
        return psutil.Process(pid).environ().get(MARK)
    return None


def is_zellij_server(process: psutil.Process) -> bool:
    with suppress(psutil.Error, OSError):
        return "zellij" in process.name() and process.cmdline()[1:2] == ["--server"]
    return False


def _is_shim(process: psutil.Process) -> bool:
    try:
        return any(word.endswith(_SHIM) for word in process.cmdline()[2:3])
    except (psutil.Error, OSError):
        return False


def _is_zombie(process: psutil.Process) -> bool:
    # A process whose first thread has ended shows as a zombie while its others still run.
    return process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1


def runs(process: psutil.Process) -> bool:
    try:
        return process.is_running() and not _is_zombie(process)
    except psutil.Error:
        return False


def send(processes: Iterable[psutil.Process], *signals: int) -> None:
    for process in processes:
        # psutil checks that the pid is still this process.
        with suppress(psutil.Error):
            for number in signals:
                process.send_signal(number)
