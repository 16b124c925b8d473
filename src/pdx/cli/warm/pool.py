"""Hands each connection to an idle worker. It has no thread and no store, so it may fork."""

import os
import selectors
import socket
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress

# More workers than cores only contend, so a caller waits this long for one to come free.
# A worker that has been busy for longer is taken to be stuck, and is not waited for.
PATIENCE_SECONDS = 0.05
IDLE_SECONDS = 10.0
_CORES = min(max(os.cpu_count() or 2, 2), 8)
_FAREWELL_SECONDS = 1.0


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
        self._lent: dict[socket.socket, socket.socket] = {}
        self._waiting: deque[tuple[socket.socket, float]] = deque()

    def serve(self, lifeline: int) -> None:
        """Serve until `lifeline` ends. Busy workers are left to finish."""
        self._listener.setblocking(False)
        self._selector.register(self._listener, selectors.EVENT_READ)
        self._selector.register(lifeline, selectors.EVENT_READ)
        try:
            while True:
                for key, _ in self._selector.select(self._arrange(time.monotonic())):
                    if key.fileobj is self._listener:
                        self._accept()
                    elif isinstance(key.fileobj, socket.socket):
                        self._hear(key.fileobj)
                    elif not os.read(lifeline, 512):
                        return
        finally:
            self._close()

    def _arrange(self, now: float) -> float | None:
        """Match callers to workers and size the pool. Returns how soon to look again, if ever."""
        while self._waiting:
            client, since = self._waiting[0]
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

    def _hand_over(self, client: socket.socket, now: float) -> None:
        while self._idle:
            # The most recent is the warmest, and the others get to grow old.
            worker, _ = self._idle.popitem()
            try:
                socket.send_fds(worker, [b"."], [client.fileno()])
            except OSError:
                self._drop(worker)
            else:
                self._busy[worker] = now
                self._lent[worker] = client
                return
        # No worker took it, so the client runs the command itself.
        client.close()

    def _take_back(self, worker: socket.socket) -> None:
        if client := self._lent.pop(worker, None):
            client.close()

    def _accept(self) -> None:
        try:
            self._waiting.append((self._listener.accept()[0], time.monotonic()))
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
                        clients = [*self._lent.values(), *(each for each, _ in self._waiting)]
                        for other in (ours, self._listener, *self._idle, *self._busy, *clients):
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

    def _close(self) -> None:
        self._listener.close()
        for client, _ in self._waiting:
            client.close()
        # One at a time, so that the last knows it is the last to close the store.
        for worker in self._idle:
            with suppress(OSError):
                worker.settimeout(_FAREWELL_SECONDS)
                worker.shutdown(socket.SHUT_WR)
                worker.recv(1)
