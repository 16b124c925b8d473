"""Lets the box's other processes put requests on this one's streams. `remote/borrowing.py` asks."""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress

from pdx.domain.errors import PdxError
from pdx.hosts.remote import calls
from pdx.remote import messages
from pdx.remote.dialling import Line
from pdx.system import sockets
from pdx.system.paths import Paths

_LONGEST_REQUEST = 4096


class Lender:
    def __init__(self, paths: Paths, line_of: Callable[[str], Line | None]) -> None:
        self._line_of = line_of
        self._listener = sockets.bind(paths.hosts_socket)
        threading.Thread(target=self._listen, daemon=True).start()

    def close(self) -> None:
        with suppress(OSError), self._listener:
            self._listener.shutdown(socket.SHUT_RDWR)

    def _listen(self) -> None:
        while self._listener.fileno() >= 0:
            with suppress(OSError):
                borrower = self._listener.accept()[0]
                threading.Thread(target=self._lend, args=(borrower,), daemon=True).start()

    def _lend(self, borrower: socket.socket) -> None:
        with borrower, suppress(EOFError, OSError, PdxError):
            if line := self._line_of(str(messages.receive(borrower, _LONGEST_REQUEST)["run"])):
                calls.join(borrower, line.stream.open())
