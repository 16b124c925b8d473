"""A worker serves one caller at a time, in place, and keeps its store open between them."""

import fcntl
import marshal
import os
import resource
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from pdx import wire
from pdx.cli import main
from pdx.cli.warm.caller import Request, as_caller, as_the_box, let_go
from pdx.store import connection

if TYPE_CHECKING:
    from pdx.cli.link.serving import Server

MAX_REQUESTS = 2000
# A worker that one large body has bloated makes way for a fresh one.
_MAX_GROWTH_BYTES = 48 * 1024 * 1024
_REQUEST_SECONDS = 10.0
_ABANDONED_SECONDS = 5
# More than any system lets a program have as arguments and environment.
_LARGEST_REQUEST = 16 << 20


class Worker:
    def __init__(self, build: bytes) -> None:
        self._build = build
        # Each caller's replaces the process's, so the box's own is kept for calls over a link.
        self._own_env = dict(os.environ)
        self._links: Server | None = None
        # A command that was cut short may have left anything half done.
        self._interrupted = False

    def serve(self, pool: socket.socket) -> None:
        """Take connections from the pool until it closes, or it is time for a fresh worker."""
        # Out of the daemon's terminal, whose hang-up must not cut a command short.
        os.setsid()
        let_go()
        signal.signal(signal.SIGINT, signal.default_int_handler)
        for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGHUP, signal.SIGALRM):
            signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        limit = _peak_memory() + _MAX_GROWTH_BYTES
        try:
            for left in reversed(range(MAX_REQUESTS)):
                note, fds = _receive(pool, 512, 1)
                if not fds:
                    break
                with socket.socket(fileno=fds[0]) as client, suppress(OSError):
                    if run_id := os.fsdecode(note[1:]):
                        self._answer_run(client, run_id)
                    else:
                        self._answer(client)
                worn = self._interrupted or threading.active_count() > 1 or _peak_memory() > limit
                if worn or not left:
                    break
                pool.send(b".")
        finally:
            connection.close_all()

    def _answer_run(self, client: socket.socket, run_id: str) -> None:
        from pdx.cli.link.serving import Server

        self._links = self._links or Server(self._own_env, self._build)
        as_the_box(self._links.environment(run_id))
        try:
            self._interrupted = self._links.answer(client, run_id)
        finally:
            os.chdir("/")

    def _answer(self, client: socket.socket) -> None:
        fds: list[int] = []
        answer = wire.DECLINED
        try:
            client.settimeout(_REQUEST_SECONDS)
            client.sendall(self._build)
            request = _read_request(client, fds)
            client.settimeout(None)
            with as_caller(request, fds):
                # From here the client must never hear that nothing ran.
                answer = b""
                answer = wire.FINISHED + bytes([self._run(request, client) & 0xFF])
        except (EOFError, ValueError, TypeError):
            pass
        finally:
            for fd in fds:
                os.close(fd)
            client.sendall(answer)

    def _run(self, request: Request, client: socket.socket) -> int:
        try:
            with self._interruptible(client):
                return main.run(request.tool, request.args)
        except KeyboardInterrupt:
            return main.INTERRUPTED

    @contextmanager
    def _interruptible(self, client: socket.socket) -> Iterator[None]:
        """The kernel signals when the client speaks or dies, so no thread has to watch it."""

        def hear(*_: object) -> None:
            try:
                said = client.recv(1, socket.MSG_DONTWAIT)
            except BlockingIOError:
                return
            except OSError:
                said = b""
            if not said:
                # Nobody waits for it now. It may tidy up, but not for long.
                signal.signal(signal.SIGIO, signal.SIG_IGN)
                signal.alarm(_ABANDONED_SECONDS)
            self._interrupted = True
            raise KeyboardInterrupt

        flags = fcntl.fcntl(client, fcntl.F_GETFL)
        try:
            signal.signal(signal.SIGIO, hear)
            fcntl.fcntl(client, fcntl.F_SETOWN, os.getpid())
            fcntl.fcntl(client, fcntl.F_SETFL, flags | os.O_ASYNC)
            hear()
            yield
        finally:
            fcntl.fcntl(client, fcntl.F_SETFL, flags)
            signal.signal(signal.SIGIO, signal.SIG_IGN)


def _read_request(client: socket.socket, fds: list[int]) -> Request:
    data, received = _receive(client, 65536, 4)
    fds += received
    start = wire.LENGTH_BYTES
    while len(data) < start + int.from_bytes(data[:start], "big"):
        if len(data) > _LARGEST_REQUEST or not (more := client.recv(1 << 20)):
            raise EOFError
        data += more
    if len(fds) != 4:
        raise EOFError
    return Request(*marshal.loads(data[start:]))


def _receive(source: socket.socket, size: int, count: int) -> tuple[bytes, list[int]]:
    data, fds, _, _ = socket.recv_fds(source, size, count)
    for fd in fds:
        os.set_inheritable(fd, False)
    return data, fds


def _peak_memory() -> int:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024
