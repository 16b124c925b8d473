"""A program's standard input and output in a pod. Each message starts with its stream's number."""

import json
import selectors
import socket
import ssl
import threading
import time
from contextlib import suppress

from websockets.frames import Frame, Opcode
from websockets.protocol import Protocol, Side, State

from pdx.domain.text import one_line
from pdx.remote.stream import CHUNK, Pipe

_STDIN, _STDOUT, _STDERR, _STATUS = range(4)
_LAST_WORDS = 4000
_LONGEST_FRAME = 1 << 22
_NOT_YET = (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError)


class ExecPipe(Pipe):
    """TLS allows one thread at a time, so the socket never blocks, and waits hold no lock."""

    def __init__(self, connection: socket.socket) -> None:
        connection.setblocking(False)
        self._socket = connection
        self._frames = Protocol(Side.CLIENT, state=State.OPEN, max_size=_LONGEST_FRAME)
        self._using = threading.Lock()
        self._unsent = bytearray()
        self._stream: int | None = None
        self._said = {_STDERR: b"", _STATUS: b""}
        self._ended = self._closed = False
        self._waiters = 0

    def read(self, seconds: float) -> bytes | None:
        until = time.monotonic() + seconds
        while True:
            with self._using:
                if self._ended:
                    return b""
                output = self._receive()
            if output:
                return output
            if output is None and not self._wait(selectors.EVENT_READ, until - time.monotonic()):
                return None

    def write(self, data: bytes) -> None:
        for start in range(0, len(data), CHUNK):
            with self._using:
                self._require_open()
                self._frames.send_binary(bytes([_STDIN]) + data[start : start + CHUNK])
            while True:
                with self._using:
                    self._require_open()
                    if self._flush():
                        break
                self._wait(selectors.EVENT_WRITE, None)

    def close(self) -> None:
        with self._using:
            self._ended = self._closed = True
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)
            self._release()

    def complaint(self) -> str:
        said = self._said[_STDERR].decode(errors="replace").strip().splitlines()[-3:]
        with suppress(ValueError, LookupError, TypeError):
            said = said or [json.loads(self._said[_STATUS])["message"]]
        return one_line(" ".join(said), 600)

    @property
    def was_refused(self) -> bool:
        """Whether the program ran and gave up, as opposed to being killed with its pod."""
        return bool(self._said[_STDERR]) and b"NonZeroExitCode" in self._said[_STATUS]

    def _release(self) -> None:
        """Not while a thread waits on it, which could then meet a reused number."""
        if self._closed and not self._waiters:
            self._socket.close()

    def _require_open(self) -> None:
        if self._ended:
            raise BrokenPipeError

    def _receive(self) -> bytes | None:
        """The output in what has arrived, which may be none. None if nothing has arrived."""
        try:
            data = self._socket.recv(CHUNK)
        except _NOT_YET:
            return None
        self._frames.receive_data(data)
        frames = (each for each in self._frames.events_received() if isinstance(each, Frame))
        output = b"".join(map(self._sort, frames))
        self._ended = not data or self._frames.state is not State.OPEN
        # The answer to a ping.
        with suppress(OSError):
            self._flush()
        return output

    def _sort(self, frame: Frame) -> bytes:
        data = bytes(frame.data)
        if frame.opcode is Opcode.BINARY:
            self._stream = None
        elif frame.opcode is not Opcode.CONT:
            return b""
        if self._stream is None and data:
            self._stream, data = data[0], data[1:]
        if self._stream in self._said:
            self._said[self._stream] = (self._said[self._stream] + data)[-_LAST_WORDS:]
        return data if self._stream == _STDOUT else b""

    def _flush(self) -> bool:
        self._unsent += b"".join(self._frames.data_to_send())
        with suppress(*_NOT_YET):
            while self._unsent:
                del self._unsent[: self._socket.send(self._unsent)]
        return not self._unsent

    def _wait(self, event: int, seconds: float | None) -> bool:
        with self._using:
            if self._ended:
                return True
            self._waiters += 1
        try:
            with selectors.PollSelector() as selector:
                selector.register(self._socket, event)
                return bool(selector.select(seconds))
        finally:
            with self._using:
                self._waiters -= 1
                self._release()
