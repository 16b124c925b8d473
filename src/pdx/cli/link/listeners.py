"""Listens on every link, for the warm server's pool, and keeps each run to its share of workers."""

import selectors
import socket
from collections import Counter
from contextlib import suppress

from pdx.hosts.link import ends
from pdx.system import sockets
from pdx.system.paths import Paths

# Of one run. A harness makes up to ten tool calls at once, and each may wait for a person.
CALLS_AT_ONCE = 16


class Listeners:
    """Each is in the selector with its run's id, unless that run has all the calls that it may."""

    def __init__(self, paths: Paths, selector: selectors.BaseSelector) -> None:
        sockets.allow_many()
        self._paths = paths
        self._selector = selector
        self._sockets: dict[str, socket.socket] = {}
        self._calls: Counter[str] = Counter()

    def refresh(self) -> bool:
        """Match the links on disk. False if one could not be served, and must be tried again."""
        try:
            wanted = ends.linked_runs(self._paths)
        except OSError:
            return False
        for run_id in self._sockets.keys() - wanted:
            self._listen(run_id, False)
            self._sockets.pop(run_id).close()
        for run_id in wanted - self._sockets.keys():
            with suppress(OSError):
                self._sockets[run_id] = sockets.bind(ends.socket_of(self._paths, run_id))
                self._sockets[run_id].setblocking(False)
                self.count(run_id, 0)
        return wanted == self._sockets.keys()

    def count(self, run_id: str, more_calls: int) -> None:
        """Further calls wait in the socket's own queue, where they cost the box nothing."""
        self._calls[run_id] += more_calls
        if run_id in self._sockets:
            self._listen(run_id, self._calls[run_id] < CALLS_AT_ONCE)
        if not self._calls[run_id]:
            del self._calls[run_id]

    def close(self) -> None:
        """The files stay, and calls wait until the next server takes their names."""
        for listener in self._sockets.values():
            listener.close()

    def _listen(self, run_id: str, wanted: bool) -> None:
        listener = self._sockets[run_id]
        listening = listener in self._selector.get_map()
        if wanted and not listening:
            self._selector.register(listener, selectors.EVENT_READ, run_id)
        elif listening and not wanted:
            self._selector.unregister(listener)
