"""Starts the program, keeps its logs, and records how it ended. Sleeps in between."""

# contextlib.suppress would cost every run another import.
# ruff: noqa: SIM105

import _signal  # type: ignore[import-not-found]
import fcntl
import os
import select
import sys

from pdx.hosts.shim import ALONE, EXIT, LOCK, PROCESSES, READY, SPEC, launch
from pdx.hosts.shim.identity import birth
from pdx.hosts.shim.logs import CHUNK, CappedLog

TYPE_CHECKING = False
if TYPE_CHECKING:
    from _socket import socket
    from collections.abc import Callable

_PASSED_ON = (_signal.SIGHUP, _signal.SIGINT, _signal.SIGQUIT, _signal.SIGTERM)
_PR_SET_CHILD_SUBREAPER = 36
_EXIT_WIDTH = 16


def main(run_dir: str) -> None:
    os.chdir(run_dir)
    fcntl.flock(os.open(LOCK, os.O_RDWR | os.O_CREAT, 0o600), fcntl.LOCK_EX)
    take_over()


def take_over(nursery: "socket | None" = None) -> None:
    """Launch and watch the run whose directory this process is in, and whose lock it holds.

    `nursery` is the socket to the fork server, if that made this process.
    """
    if (spec := launch.claim(SPEC)) is None or os.path.exists(PROCESSES):
        return
    # Where psutil is, for systems that have no /proc.
    sys.path += spec["import_path"]
    try:
        shim = Shim(spec)
        complaint = shim.start(nursery)
    except OSError as error:
        _report(os.fsencode(f"Cannot keep the run's files in {os.getcwd()}: {error.strerror}."))
        return
    _report(complaint)
    shim.watch()
    shim.linger()
    if nursery:
        _try(lambda: nursery.send(b"."))
    os._exit(0)


class Shim:
    def __init__(self, spec: "launch.Spec") -> None:
        self.spec = spec
        self.pid = 0
        self.status: int | None = None
        self.logs: dict[int, CappedLog] = {}
        self.adopts_orphans = spec.get("adopts_orphans", True) and subreaper_call()()
        # Its space is taken now, so that a disk that fills later cannot lose the status.
        _write(EXIT, " " * _EXIT_WIDTH)
        self.exit_file = os.open(EXIT, os.O_WRONLY)
        self.signals, wake = os.pipe()
        os.set_blocking(wake, False)
        _signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        for number in (*_PASSED_ON, _signal.SIGCHLD):
            _signal.signal(number, lambda *_: None)
        _signal.signal(_signal.SIGTTOU, _signal.SIG_IGN)
        _signal.pthread_sigmask(_signal.SIG_SETMASK, ())

    def start(self, nursery: "socket | None") -> bytes:
        """Returns why the program could not run, if so. It never runs before it is on record."""
        outputs = [] if self.spec["terminal"] else [self._log("stdout"), self._log("stderr")]
        if nursery:
            from pdx.hosts.shim.standby import entrust

            paths, limit = [self.spec["stdout"], self.spec["stderr"]], self.spec["max_log_bytes"]
            _try(lambda: entrust(nursery, list(self.logs), paths, limit))
        wait, go = os.pipe()
        complaints, complain = os.pipe()
        self.pid = os.fork()
        if self.pid == 0:
            os.close(go)
            if not os.read(wait, 1):
                os._exit(127)
            for number, output in enumerate(outputs, 1):
                os.dup2(output, number)
            launch.execute(self.spec, complain)
        for fd in (*outputs, wait, complain):
            os.close(fd)
        os.setpgid(self.pid, self.pid)
        if self.spec["terminal"]:
            os.tcsetpgrp(0, self.pid)
            _disable_suspend_key()
        _write(PROCESSES, "".join(f"{pid} {birth(pid)}\n" for pid in (self.pid, os.getpid())))
        _write(os.fsdecode(self.spec["pid_file"]), f"{self.pid}\n")
        os.write(go, b".")
        return os.read(complaints, 2000)

    def watch(self) -> None:
        """Stay until the program and all that it left behind have ended."""
        told = False
        while True:
            for fd in select.select([self.signals, *self.logs], [], [])[0]:
                if fd != self.signals:
                    self._copy(fd)
                    continue
                for number in os.read(fd, 256):
                    if number in _PASSED_ON:
                        self._signal(number)
                has_children = self._reap()
                if self.status is not None and not (told and has_children):
                    self._tell(alone=self.adopts_orphans and not has_children)
                    told = True
                if not has_children:
                    return

    def linger(self) -> None:
        """Orphans that show no environment are found as this session's, so keep it known."""
        while not self.adopts_orphans:
            try:
                os.killpg(self.pid, 0)
            except OSError:
                return
            for fd in select.select([*self.logs], [], [], 0.2)[0]:
                self._copy(fd)

    def _log(self, stream: str) -> int:
        source, sink = os.pipe()
        os.set_blocking(source, False)
        self.logs[source] = CappedLog(self.spec[stream], self.spec["max_log_bytes"])
        return sink

    def _copy(self, fd: int) -> bool:
        if fd not in self.logs:
            return False
        try:
            data = os.read(fd, CHUNK)
        except BlockingIOError:
            data = None
        self.logs[fd].write(data or b"")
        if data == b"":
            del self.logs[fd]
        return bool(data)

    def _signal(self, number: int) -> None:
        if self.status is None:
            _try(lambda: os.killpg(self.pid, number))
            _try(lambda: os.killpg(self.pid, _signal.SIGCONT))

    def _reap(self) -> bool:
        """Say whether any child is left."""
        while True:
            try:
                pid, status = os.waitpid(-1, os.WNOHANG | os.WUNTRACED)
            except ChildProcessError:
                return False
            if pid == 0:
                return True
            if pid != self.pid or self.status is not None:
                continue
            if not os.WIFSTOPPED(status):
                self.status = os.waitstatus_to_exitcode(status)
            elif self.spec["terminal"] and os.WSTOPSIG(status) == _signal.SIGTSTP:
                # It took a Ctrl-Z itself, and the pane has no shell in which to undo that.
                self._signal(_signal.SIGCONT)

    def _tell(self, alone: bool) -> None:
        for fd in list(self.logs):
            # Bounded, because an orphan may never stop writing.
            for _ in range(32):
                if not self._copy(fd):
                    break
        record = f"{self.status} {ALONE if alone else ''}".ljust(_EXIT_WIDTH).encode()
        _try(lambda: os.pwrite(self.exit_file, record, 0))
        _try(lambda: os.unlink(self.spec["pid_file"]))
        _try(lambda: _ring(self.spec["doorbell"]))


def subreaper_call() -> "Callable[[], bool]":
    """A call that has Linux give us every orphan below us, so that none leaves the tree."""
    if sys.platform != "linux":
        return lambda: False
    try:
        # `ctypes` proper takes as long to import as Python takes to start.
        c = __import__("_ctypes")
        prctl, call = c.dlsym(c.dlopen(None), "prctl"), c.call_function
    except (ImportError, AttributeError, OSError):
        return lambda: False
    return lambda: bool(call(prctl, (_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)) == 0)


def _disable_suspend_key() -> None:
    """It could stop a child that the program is still starting, and nobody is told of that."""
    import termios

    try:
        modes = termios.tcgetattr(0)
        modes[6][termios.VSUSP] = os.fpathconf(0, "PC_VDISABLE")
        termios.tcsetattr(0, termios.TCSANOW, modes)
    except termios.error:
        pass


def _ring(doorbell: bytes) -> None:
    import _socket

    # From its own directory, the socket's name is short enough however deep that is.
    directory, name = os.path.split(doorbell)
    os.chdir(directory)
    bell = _socket.socket(_socket.AF_UNIX, _socket.SOCK_DGRAM)
    bell.sendto(b".", _socket.MSG_DONTWAIT, name)


def _report(complaint: bytes) -> None:
    # Nobody listens if the supervisor died meanwhile.
    _try(lambda: os.write(os.open(READY, os.O_WRONLY | os.O_NONBLOCK), complaint + b"\n"))


def _write(path: str, text: str) -> None:
    with open(f"{path}.new", "wb") as file:
        file.write(text.encode())
    os.replace(f"{path}.new", path)


def _try(action: "Callable[[], object]") -> None:
    try:
        action()
    except OSError:
        pass
