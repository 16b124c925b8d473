"""The daemon's log: JSON lines, rotated, and never a reason to stop."""

import json
import os
import threading
from collections.abc import Iterator, MutableMapping
from contextlib import suppress
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path
from typing import Any

from pdx.system.masking import known

_MAX_BYTES = 8 * 1024 * 1024
_KEPT = 3


class RotatingLog:
    """A structlog sink. The standard handler would leave a record cut short by a full disk
    joined to the next one."""

    def __init__(self, path: Path, max_bytes: int = _MAX_BYTES) -> None:
        self._path = path
        self._max_bytes = max_bytes
        self._lock = threading.Lock()

    def write(self, line: str) -> None:
        line = known.mask(self._path.parent).text(line)
        with self._lock, suppress(OSError):
            file = os.open(self._path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600)
            try:
                size = os.fstat(file).st_size
                cut_short = size and os.pread(file, 1, size - 1) != b"\n"
                size += os.write(file, (b"\n" if cut_short else b"") + line.encode() + b"\n")
            finally:
                os.close(file)
            if size >= self._max_bytes:
                self._rotate()

    debug = info = warning = error = write

    def _rotate(self) -> None:
        for older, newer in pairwise(_generations(self._path)):
            with suppress(FileNotFoundError):
                newer.replace(older)


def _generations(path: Path) -> list[Path]:
    return [*(path.with_name(f"{path.name}.{n}") for n in range(_KEPT, 0, -1)), path]


def _render(_: Any, level: str, event: MutableMapping[str, Any]) -> str:
    record = {
        "ts": datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        "level": level,
        "span": event.pop("span", "daemon"),
        "msg": event.pop("event"),
        "data": event,
    }
    return json.dumps(record, default=str)


def log_to(path: Path) -> None:
    import structlog

    sink = RotatingLog(path)
    structlog.configure(
        processors=[structlog.processors.format_exc_info, _render],
        logger_factory=lambda *_: sink,
    )


def records(path: Path) -> Iterator[tuple[float, str]]:
    """Each whole record with its time, oldest first, across rotations."""
    mask = known.mask(path.parent)
    for file in _generations(path):
        with suppress(FileNotFoundError), file.open(errors="replace") as lines:
            for line in map(mask.text, lines):
                with suppress(ValueError, KeyError, TypeError):
                    yield datetime.fromisoformat(json.loads(line)["ts"]).timestamp(), line.rstrip()
