"""Many channels over one pipe of bytes. Both ends use this, and neither trusts the other.

A frame is a channel, a kind, a length and that many bytes. A channel may have only a window of
bytes unread, so a slow one holds up no other, and none can fill the memory.
"""

import itertools
import struct
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Protocol

_HEADER = struct.Struct("!IcI")
_OPEN, _DATA, _CREDIT, _CLOSE, _BEAT = b"O", b"D", b"W", b"X", b"B"
CHUNK = 1 << 16
_WINDOW = 1 << 21
_MOST_CHANNELS = 4096
_BEATS_MISSED = 3


class Pipe(Protocol):
    """One thread reads, another writes, and any may close."""

    def read(self, seconds: float) -> bytes | None:
        """None if nothing came in that time, and empty at the end. May raise OSError."""

    def write(self, data: bytes) -> None:
        """All of it, or OSError."""

    def close(self) -> None:
        """Safe to repeat. A read or a write that is under way returns."""

    def complaint(self) -> str:
        """Once it has ended: what the program that carried it said."""


class Peer(Protocol):
    """A channel, or a socket."""

    def recv(self, most: int, /) -> bytes: ...

    def sendall(self, data: bytes, /) -> None: ...

    def close(self) -> None: ...


class Channel:
    def __init__(self, stream: "Stream", number: int, label: str) -> None:
        self.label = label
        self._stream, self._number = stream, number
        self._changed = threading.Condition()
        self._arrived: deque[bytes] = deque()
        self._unread = self._to_credit = 0
        self._may_send = _WINDOW
        self._closed = False

    def recv(self, most: int = CHUNK, /) -> bytes:
        """Empty once either end has closed it, or the stream is lost."""
        with self._changed:
            self._changed.wait_for(lambda: self._arrived or self._closed)
            if not self._arrived:
                return b""
            data = self._arrived.popleft()
            if len(data) > most:
                self._arrived.appendleft(data[most:])
                data = data[:most]
            self._unread -= len(data)
            self._to_credit += len(data)
            if self._to_credit >= _WINDOW // 4:
                self._stream.post(self._number, _CREDIT, self._to_credit.to_bytes(4))
                self._to_credit = 0
            return data

    def sendall(self, data: bytes, /) -> None:
        for start in range(0, len(data), CHUNK):
            piece = data[start : start + CHUNK]
            with self._changed:
                self._changed.wait_for(lambda: self._may_send >= CHUNK or self._closed)
                if self._closed:
                    raise BrokenPipeError
                self._may_send -= len(piece)
                self._stream.post(self._number, _DATA, piece)

    def close(self) -> None:
        if self._stream.forget(self._number):
            self._stream.post(self._number, _CLOSE)
        self.hear(_CLOSE, b"")

    @property
    def is_closed(self) -> bool:
        return self._closed

    def hear(self, kind: bytes, payload: bytes) -> None:
        with self._changed:
            if kind == _CLOSE:
                self._closed = True
            elif kind == _CREDIT:
                self._may_send = min(self._may_send + int.from_bytes(payload), _WINDOW)
            elif self._unread + len(payload) > _WINDOW:
                raise ValueError("it sent more than it was asked for")
            elif payload:
                self._arrived.append(payload)
                self._unread += len(payload)
            self._changed.notify_all()


class Stream:
    """`accept` serves each channel that the other end opens, in a thread of its own."""

    def __init__(
        self, pipe: Pipe, silence_seconds: float, accept: Callable[[Channel], None], *, dials: bool
    ) -> None:
        self._pipe, self._accept = pipe, accept
        self._silence_seconds = silence_seconds
        self._numbers = itertools.count(1 if dials else 2, 2)
        self._channels: dict[int, Channel] = {}
        self._outbox: SimpleQueue[bytes | None] = SimpleQueue()
        self._changing = threading.Lock()
        self.lost = threading.Event()
        self.why = ""

    def start(self, already_read: bytes = b"") -> None:
        threading.Thread(target=self._read, args=(already_read,), daemon=True).start()
        threading.Thread(target=self._write, daemon=True).start()

    def open(self, label: str = "") -> Channel:
        """On a stream that is lost, the channel is closed from the start."""
        channel = self._add(number := next(self._numbers), label)
        self.post(number, _OPEN, label.encode())
        return channel

    def close(self, why: str = "it was closed") -> None:
        with self._changing:
            if self.lost.is_set():
                return
            self.why = why
            self.lost.set()
            channels, self._channels = self._channels, {}
        self._outbox.put(None)
        for channel in channels.values():
            channel.hear(_CLOSE, b"")
        self._pipe.close()

    def post(self, number: int, kind: bytes, payload: bytes = b"") -> None:
        self._outbox.put(_HEADER.pack(number, kind, len(payload)) + payload)

    def forget(self, number: int) -> Channel | None:
        with self._changing:
            return self._channels.pop(number, None)

    def _add(self, number: int, label: str) -> Channel:
        channel = Channel(self, number, label)
        with self._changing:
            if self.lost.is_set():
                channel.hear(_CLOSE, b"")
            else:
                self._channels[number] = channel
        return channel

    def _write(self) -> None:
        with suppress(OSError):
            while True:
                try:
                    frames = [self._outbox.get(timeout=self._silence_seconds / _BEATS_MISSED)]
                except Empty:
                    frames = [_HEADER.pack(0, _BEAT, 0)]
                while len(frames) < 16 and not self._outbox.empty():
                    frames.append(self._outbox.get())
                self._pipe.write(b"".join(filter(None, frames)))
                if None in frames:
                    return

    def _read(self, data: bytes | None) -> None:
        buffer, missed = bytearray(), 0
        try:
            # Silence is counted in waits, so that a pause of this machine is not taken for it.
            while missed <= _BEATS_MISSED and not self.lost.is_set():
                buffer += data or b""
                self._take_frames(buffer)
                data = self._pipe.read(self._silence_seconds / _BEATS_MISSED)
                if data == b"":
                    raise EOFError
                missed = 0 if data else missed + 1
            self.close(f"it said nothing for {self._silence_seconds:g} s")
        except (EOFError, OSError):
            self.close(self._pipe.complaint() or "the connection ended")
        except (ValueError, RuntimeError) as error:
            self.close(str(error))

    def _take_frames(self, buffer: bytearray) -> None:
        while len(buffer) >= _HEADER.size:
            number, kind, size = _HEADER.unpack_from(buffer)
            if size > CHUNK or kind not in (_OPEN, _DATA, _CREDIT, _CLOSE, _BEAT):
                raise ValueError("something else wrote into the stream")
            if len(buffer) < (end := _HEADER.size + size):
                return
            payload = bytes(buffer[_HEADER.size : end])
            del buffer[:end]
            if kind == _OPEN:
                if number in self._channels or len(self._channels) >= _MOST_CHANNELS:
                    raise ValueError("it opened more channels than it may")
                opened = self._add(number, payload.decode())
                threading.Thread(target=self._serve, args=(opened,), daemon=True).start()
            elif channel := self.forget(number) if kind == _CLOSE else self._channels.get(number):
                channel.hear(kind, payload)

    def _serve(self, channel: Channel) -> None:
        try:
            with suppress(EOFError, OSError):
                self._accept(channel)
        finally:
            channel.close()


def exactly(peer: Peer, size: int) -> bytes:
    """Raises EOFError if it ends first."""
    data = bytearray()
    while len(data) < size:
        if not (more := peer.recv(min(size - len(data), CHUNK))):
            raise EOFError
        data += more
    return bytes(data)
