"""A pipe over two file descriptors."""

import os
import selectors
import threading
from contextlib import suppress

from pdx.remote.stream import CHUNK, Pipe


class FilePipe(Pipe):
    """It owns both. They stay open until it is dropped, so no thread can meet a reused number."""

    def __init__(self, source: int, sink: int) -> None:
        self._source, self._sink = open(source, "rb", 0), open(sink, "wb", 0)  # noqa: SIM115
        self._closed = threading.Event()
        self._readable = selectors.PollSelector()
        self._readable.register(self._source, selectors.EVENT_READ)

    def read(self, seconds: float) -> bytes | None:
        if self._closed.is_set():
            return b""
        return os.read(self._source.fileno(), 4 * CHUNK) if self._readable.select(seconds) else None

    def write(self, data: bytes) -> None:
        left = memoryview(data)
        while left:
            left = left[os.write(self._sink.fileno(), left) :]

    def close(self) -> None:
        self._closed.set()

    def complaint(self) -> str:
        return ""

    def __del__(self) -> None:
        for file in (self._source, self._sink):
            with suppress(OSError):
                file.close()
