"""Hands each connection to an idle worker. It has no thread and no store, so it may fork."""

import os
import selectors
import socket
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

from pdx.system.paths import Paths

if TYPE_CHECKING:
    from pdx.cli.link.listeners import Listeners

# More workers than cores only contend, so a caller waits this long for one to come free.
# A worker that has been busy for longer is taken to be stuck, and is not waited for.
PATIENCE_SECONDS = 0.05
IDLE_SECONDS = 10.0
_CORES = min(max(os.cpu_count() or 2, 2), 8)
_FAREWELL_SECONDS = 1.0
_RELISTEN_SECONDS = 1.0


class _Client(NamedTuple):
    connection: socket.socket
    since: float
    # The run on whose link it came. Empty for a caller of `warm.sock`.
    run_id: str


class Pool:
    """A worker is known by its channel: a byte from it means idle, and its end means gone."""

    def __init__(self, listener: socket.socket, work: Callable[[socket.socket], None]) -> None:
        self._listener = listener
        self._work = work
        self._selector = selectors.DefaultSelector()
        # Each with the time since when, oldest first.
        self._idle: dict[socket.socket, float] = {}
        self._busy: dict[socket.socket, float] = {}
        # macOS may flush a socket in transit once its sender has closed it. So each worker's
        # client stays open here until the worker is done.
        self._lent: dict[socket.socket, _Client] = {}
        self._waiting: deque[_Client] = deque()
        self._bell: socket.socket | None = None
        self._links: Listeners | None = None
        self._links_due: float | None = None

    def serve_links(self, paths: Paths, bell: socket.socket) -> None:
        """Those of confined runs too. `bell` rings when one has been made or removed."""
        self._paths, self._bell, self._links_due = paths, bell, 0.0
        bell.setblocking(False)
        self._selector.register(bell, selectors.EVENT_READ)

    def serve(self, lifeline: int) -> None:
        """Serve until `lifeline` ends. Busy workers are left to finish."""
        self._listener.setblocking(False)
        self._selector.register(self._listener, selectors.EVENT_READ)
        self._selector.register(lifeline, selectors.EVENT_READ)
        try:
            while True:
                now = time.monotonic()
                soon = (self._refresh_links(now), self._arrange(now))
                wait = min((each for each in soon if each is not None), default=None)
                for key, _ in self._selector.select(wait):
                    if key.fileobj is self._listener or key.data:
                        self._accept(key.fileobj, key.data or "")
                    elif self._bell and key.fileobj is self._bell:
                        self._bell.recv(16)
                        self._links_due = 0.0
                    elif isinstance(key.fileobj, socket.socket):
                        self._hear(key.fileobj)
                    elif not os.read(lifeline, 512):
                        return
        finally:
            self._close()

    def _refresh_links(self, now: float) -> float | None:
        """Returns how soon to try again, if ever."""
        if self._links_due is not None and self._links_due <= now:
            if not self._links and self._paths.links.is_dir() and any(self._paths.links.iterdir()):
                from pdx.cli.link.listeners import Listeners

                # Here, so that the workers that are forked from now on share it.
                import_module("pdx.cli.link.serving")
                self._links = Listeners(self._paths, self._selector)
            settled = not self._links or self._links.refresh()
            self._links_due = None if settled else now + _RELISTEN_SECONDS
        return None if self._links_due is None else self._links_due - now

    def _arrange(self, now: float) -> float | None:
        """Match callers to workers and size the pool. Returns how soon to look again, if ever."""
        while self._waiting:
            client, since = self._waiting[0], self._waiting[0].since
            if not self._idle:
                working = sum(now - began < PATIENCE_SECONDS for began in self._busy.values())
                if working >= _CORES and now - since < PATIENCE_SECONDS:
                    return since + PATIENCE_SECONDS - now
                self._fork()
            self._waiting.popleft()
            self._hand_over(client, now)
        if not self._idle and not self._busy:
            self._fork()
        while len(self._idle) > 1:
            oldest, since = next(iter(self._idle.items()))
            if now - since < IDLE_SECONDS:
                return since + IDLE_SECONDS - now
            self._drop(oldest)
        return None

    def _hand_over(self, client: _Client, now: float) -> None:
        while self._idle:
            # The most recent is the warmest, and the others get to grow old.
            worker, _ = self._idle.popitem()
            try:
                note = b"." + os.fsencode(client.run_id)
                socket.send_fds(worker, [note], [client.connection.fileno()])
            except OSError:
                self._drop(worker)
            else:
                self._busy[worker] = now
                self._lent[worker] = client
                return
        # No worker took it, so the client runs the command itself, or sends it again.
        self._release(client)

    def _take_back(self, worker: socket.socket) -> None:
        if client := self._lent.pop(worker, None):
            self._release(client)

    def _release(self, client: _Client) -> None:
        client.connection.close()
        if self._links and client.run_id:
            self._links.count(client.run_id, -1)

    def _accept(self, listener: Any, run_id: str) -> None:
        try:
            self._waiting.append(_Client(listener.accept()[0], time.monotonic(), run_id))
            if self._links and run_id:
                self._links.count(run_id, 1)
        except BlockingIOError:
            pass
        except OSError:
            # Out of descriptors, most likely. Do not spin.
            time.sleep(PATIENCE_SECONDS)

    def _hear(self, worker: socket.socket) -> None:
        with suppress(OSError):
            if worker.recv(1):
                del self._busy[worker]
                self._take_back(worker)
                self._idle[worker] = time.monotonic()
                return
        self._drop(worker)

    def _fork(self) -> None:
        with suppress(OSError):
            ours, theirs = socket.socketpair()
            with theirs:
                if os.fork() == 0:
                    try:
                        self._selector.close()
                        self._stop_listening()
                        lent = (client.connection for client in self._lent.values())
                        for other in (ours, *self._idle, *self._busy, *lent):
                            other.close()
                        self._work(theirs)
                    finally:
                        os._exit(0)
            self._selector.register(ours, selectors.EVENT_READ)
            self._idle[ours] = time.monotonic()

    def _drop(self, worker: socket.socket) -> None:
        self._idle.pop(worker, None)
        self._busy.pop(worker, None)
        self._take_back(worker)
        self._selector.unregister(worker)
        worker.close()

    def _stop_listening(self) -> None:
        waiting = (client.connection for client in self._waiting)
        for each in (self._listener, self._bell, self._links, *waiting):
            if each:
                each.close()

    def _close(self) -> None:
        self._stop_listening()
        # One at a time, so that the last knows it is the last to close the store.
        for worker in self._idle:
            with suppress(OSError):
                worker.settimeout(_FAREWELL_SECONDS)
                worker.shutdown(socket.SHUT_WR)
                worker.recv(1)
