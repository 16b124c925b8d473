"""A log that keeps its end and no secret, and never makes trouble for the program that feeds it."""

import os

from pdx.system.masking import digests

CHUNK = 65536


class CappedLog:
    def __init__(self, path: bytes, limit: int) -> None:
        self._fd = os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600)
        # A second descriptor, because an appending one cannot write at the front.
        self._front = os.open(path, os.O_WRONLY)
        self._limit = max(limit, 2)
        self._unwritten = b""
        self._has_gap = False
        data_dir = os.path.dirname(os.path.dirname(os.fsdecode(path)))
        self._masking = digests.Stream(os.path.join(data_dir, digests.FILE))

    def write(self, data: bytes = b"") -> None:
        """On a full disk, hold the newest output back for the next call and drop the rest.

        What may be the start of a secret waits too, for more output or for a call with none.
        """
        data = self._unwritten + self._masking.feed(data)
        if data and self._has_gap:
            # The record that was cut short must not spoil the next.
            data = b"\n" + data
        try:
            if len(data) > self._limit:
                os.ftruncate(self._fd, 0)
                data = data[-self._limit :]
                data = data[data.find(b"\n", 0, -1) + 1 :]
            elif os.fstat(self._fd).st_size + len(data) > self._limit:
                self._keep_last(min(self._limit // 2, self._limit - len(data)))
            while data:
                data = data[os.write(self._fd, data) :]
                self._has_gap = False
        except OSError:
            self._has_gap = self._has_gap or len(data) > CHUNK
        self._unwritten = data[-CHUNK:]

    def _keep_last(self, count: int) -> None:
        """Move the end to the front, from a line's start. In place, so it needs no free space."""
        source = max(os.fstat(self._fd).st_size - count, 0)
        source += os.pread(self._fd, CHUNK, source).find(b"\n") + 1
        kept = 0
        while chunk := os.pread(self._fd, CHUNK, source + kept):
            kept += os.pwrite(self._front, chunk, kept)
        os.ftruncate(self._fd, kept)
