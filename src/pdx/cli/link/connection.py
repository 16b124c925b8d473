"""One connection of a link. What arrives is untrusted, and is bounded before it is read."""

import fcntl
import io
import os
import re
import signal
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from pdx.cli.framework.tree import TOOLS
from pdx.config.sizes import over
from pdx.domain.errors import Invalid
from pdx.hosts.link import client

_REQUEST_SECONDS = 10.0
_ABANDONED_SECONDS = 5
# The parser's time grows with the square of their number.
_MOST_ARGUMENTS = 2000
_NO_CALL = "That is no call of this box's link. Use the `pithos` and `pdx` that are on your PATH."


class Request(NamedTuple):
    id: str
    resent: bool
    at_terminal: bool
    # Where the caller says that it is. It only completes relative paths, and is never entered.
    cwd: str
    tool: str
    args: list[str]
    # A client from before images sends only its stdin.
    sends_files: bool = False


class Connection:
    """One that `is_relayed` comes from another machine, where a Ctrl-C is a frame of its own."""

    def __init__(self, peer: socket.socket, is_relayed: bool = False) -> None:
        self._peer, self._is_relayed = peer, is_relayed
        self._expecting = False
        self.interrupted = False

    def request(self, limit: int) -> Request:
        """Raises EOFError or OSError if no whole request comes in time."""
        deadline = time.monotonic() + _REQUEST_SECONDS
        kind, size = self._header(deadline)
        if kind != client.CALL:
            raise Invalid(_NO_CALL)
        if size > limit:
            fix = "Give long text on stdin"
            raise Invalid(over("The command line", limit, "link_request_bytes", fix))
        payload = self._receive(size, deadline)
        self._peer.settimeout(None)
        return _parse(payload)

    def send(self, *frames: bytes) -> None:
        self._peer.sendall(b"".join(frames))

    def read_stdin(self) -> bytes:
        return self.read_file("")

    def read_file(self, path: str) -> bytes:
        """The next piece of a file that the caller opens. Raises OSError if it cannot."""
        self._expecting = True
        try:
            self.send(client.frame(client.READ, path.encode(errors="surrogateescape")))
            kind, size = self._header()
            if kind not in (client.DATA, client.UNREADABLE) or size > client.CHUNK_BYTES:
                raise self._interruption()
            data = self._receive(size)
        except (EOFError, OSError):
            raise self._ending() from None
        self._expecting = False
        self._hear()
        if kind == client.UNREADABLE:
            raise OSError(None, data[:200].decode(errors="replace"))
        return data

    def stream(self, kind: bytes, data: bytes) -> None:
        try:
            self.send(*frames(kind, data))
        except OSError:
            if not self.interrupted:
                raise self._ending() from None

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        """The kernel signals when the caller stops listening, so no thread has to watch it."""
        flags = fcntl.fcntl(self._peer, fcntl.F_GETFL)
        try:
            signal.signal(signal.SIGIO, self._hear)
            fcntl.fcntl(self._peer, fcntl.F_SETOWN, os.getpid())
            fcntl.fcntl(self._peer, fcntl.F_SETFL, flags | os.O_ASYNC)
            self._hear()
            yield
        finally:
            signal.signal(signal.SIGIO, signal.SIG_IGN)
            fcntl.fcntl(self._peer, fcntl.F_SETFL, flags)

    def _hear(self, *_: object) -> None:
        """Its end, or anything that was not asked for, is a Ctrl-C."""
        if self._expecting or self.interrupted:
            return
        try:
            said = self._peer.recv(1, socket.MSG_DONTWAIT | socket.MSG_PEEK)
        except BlockingIOError:
            return
        except OSError:
            said = b""
        raise self._interruption() if said else self._ending()

    def _ending(self) -> KeyboardInterrupt:
        if self._is_relayed:
            # The call will come again, so nothing is tidied up, such as the approval it waits for.
            os._exit(0)
        return self._interruption()

    def _interruption(self) -> KeyboardInterrupt:
        self.interrupted = True
        # It may tidy up, but not for long.
        signal.alarm(_ABANDONED_SECONDS)
        return KeyboardInterrupt()

    def _header(self, deadline: float | None = None) -> tuple[bytes, int]:
        header = self._receive(client.HEADER_BYTES, deadline)
        return header[:1], int.from_bytes(header[1:], "big")

    def _receive(self, size: int, deadline: float | None = None) -> bytes:
        """With no room for descriptors, so the kernel closes any that are sent."""
        data = bytearray()
        while len(data) < size:
            if deadline is not None:
                self._peer.settimeout(max(deadline - time.monotonic(), 0.001))
            if not (more := self._peer.recv(min(size - len(data), client.CHUNK_BYTES))):
                raise EOFError
            data += more
        return bytes(data)


def frames(kind: bytes, data: bytes) -> Iterator[bytes]:
    for start in range(0, len(data), client.CHUNK_BYTES):
        yield client.frame(kind, data[start : start + client.CHUNK_BYTES])


def _parse(payload: bytes) -> Request:
    fields = payload.split(b"\0", _MOST_ARGUMENTS + 5)
    if len(fields) < 5 or fields[0] != client.VERSION:
        raise Invalid(_NO_CALL)
    if b"\0" in fields[-1]:
        raise Invalid(f"A call has at most {_MOST_ARGUMENTS:,} arguments. Give text on stdin.")
    _, id, flags, cwd, tool, *args = (each.decode(errors="surrogateescape") for each in fields)
    if tool not in TOOLS or not re.fullmatch("[0-9a-f]{32}", id):
        raise Invalid(_NO_CALL)
    resent, at_terminal = (flag.decode() in flags for flag in (client.RESENT, client.TERMINAL))
    return Request(id, resent, at_terminal, cwd, tool, args, client.FILES.decode() in flags)


class Stdin(io.RawIOBase):
    """Asks the caller for its stdin, or a file of its own, only as the command reads."""

    def __init__(self, read: Callable[[], bytes], at_terminal: bool) -> None:
        self._read, self._at_terminal = read, at_terminal
        self._left, self._ended = b"", False

    def readable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return self._at_terminal

    def readinto(self, buffer: Any) -> int:
        if not (self._left or self._ended):
            self._left = self._read()
            self._ended = not self._left
        data, self._left = self._left[: len(buffer)], self._left[len(buffer) :]
        buffer[: len(data)] = data
        return len(data)


class Output(io.RawIOBase):
    """Keeps what is written, for the answer, until it is told to pass it on as it comes."""

    def __init__(self, connection: Connection, kind: bytes) -> None:
        self._connection, self._kind = connection, kind
        self.kept = bytearray()
        self.streams = False

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        if self.streams:
            self._connection.stream(self._kind, bytes(data))
        else:
            self.kept += data
        return len(data)
