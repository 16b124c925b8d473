"""Forks a shim for each request. One that is forked starts sooner, and shares most of its memory.

A request is one byte on stdin, a socket, with three descriptors: the run's directory, its lock,
already taken, and its stderr log. One byte in answer says that they have arrived. The shims
outlive this process. While it lives, it stands by for each (see `standby.py`).
"""

import _signal  # type: ignore[import-not-found]
import _socket
import gc
import os
import select
import sys

from pdx.hosts.shim import watch
from pdx.hosts.shim.standby import Standby, receive

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# Each takes three descriptors, and macOS allows 256 by default.
_MOST_STANDBYS = 64


def serve() -> None:
    requests = _socket.socket(fileno=os.dup(0))
    nowhere = os.open(os.devnull, os.O_RDWR)
    for number in (0, 2):
        os.dup2(nowhere, number)
    os.close(nowhere)
    os.chdir("/")
    # The kernel reaps the shims.
    _signal.signal(_signal.SIGCHLD, _signal.SIG_IGN)
    # What this loads is then shared.
    watch.subreaper_call()
    gc.freeze()
    _ForkServer(requests).serve()


class _ForkServer:
    def __init__(self, requests: "_socket.socket") -> None:
        self.requests = requests
        self.standbys: dict[int, Standby] = {}
        self.events = select.poll()
        self.events.register(requests, select.POLLIN)

    def serve(self) -> None:
        while True:
            for fd, _ in self.events.poll():
                if fd in self.standbys:
                    self._attend(fd)
                    continue
                byte, fds = receive(self.requests, 1)
                if not byte:
                    return
                try:
                    self.requests.send(b".")
                    self._launch(*fds)
                except OSError as error:
                    os.write(fds[2], f"Cannot fork: {error.strerror}.\n".encode())
                for each in fds:
                    os.close(each)

    def _launch(self, directory: int, lock: int, stderr: int) -> None:
        ours, theirs = _socket.socketpair()
        try:
            self._fork(lambda: _become_shim(directory, lock, stderr, ours, theirs))
            if len(self.standbys) < _MOST_STANDBYS:
                self.standbys[ours.fileno()] = Standby(ours)
                self.events.register(ours, select.POLLIN)
        finally:
            theirs.close()
            if ours.fileno() not in self.standbys:
                ours.close()

    def _attend(self, fd: int) -> None:
        standby = self.standbys[fd]
        if standby.listen():
            return
        self.events.unregister(fd)
        del self.standbys[fd]
        try:
            if standby.orders:
                self._fork(standby.copy)
        except OSError:
            pass
        standby.close()

    def _fork(self, job: "Callable[[], None]") -> None:
        if os.fork():
            return
        try:
            os.setsid()
            self.requests.close()
            for standby in self.standbys.values():
                standby.close()
            job()
        except BaseException:
            sys.excepthook(*sys.exc_info())
        finally:
            os._exit(0)


def _become_shim(
    directory: int, lock: int, stderr: int, servers_end: "_socket.socket", line: "_socket.socket"
) -> None:
    servers_end.close()
    os.dup2(stderr, 2)
    os.fchdir(directory)
    os.close(stderr)
    os.close(directory)
    os.set_inheritable(lock, False)
    watch.take_over(line)
