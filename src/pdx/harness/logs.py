"""Reading logs that are still being written, and that may hold anything."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from pdx.config import limits
from pdx.harness.protocol import Cursor
from pdx.system.masking import known
from pdx.system.paths import HARNESS_HOME

Record = dict[str, Any]
# The type of the record that stands in for a line over the limit. Its `text` says so.
SKIPPED = "pdx.skipped"
_TAIL_BYTES = 4 << 20
_CHUNK = 1 << 20


class _Notice(bytes):
    """Our own words, in place of a line."""


def open_log(path: Path) -> BinaryIO:
    if HARNESS_HOME not in path.parts:
        return path.open("rb")
    from pdx.system import untrusted

    return untrusted.open_file(path)


def files_under(folder: Path) -> list[Path]:
    if HARNESS_HOME not in folder.parts:
        return sorted(folder.rglob("*"))
    from pdx.system import untrusted

    return list(untrusted.files_under(folder))


def lines(
    path: Path, cursor: Cursor | None = None, end: int | None = None, *, finished: bool = False
) -> Iterator[bytes]:
    """Whole lines past the cursor, which moves with them. Half a line waits for its end.

    Secrets are masked. A line over the limit is never held whole, and a notice takes its place.
    """
    cursor = {} if cursor is None else cursor
    limit, mask = limits.in_force().transcript_line_bytes, known.mask()
    try:
        with open_log(path) as log:
            start = cursor.get(str(path), 0)
            # A log that has shrunk was trimmed or replaced.
            position = log.seek(start if start <= log.seek(0, 2) else 0)
            while (end is None or position < end) and (line := log.readline(limit + 1)):
                length, ended = len(line), line.endswith(b"\n")
                if length > limit and not ended:
                    ended = _pass_over(log)
                    length = log.tell() - position
                if not (ended or finished):
                    return
                cursor[str(path)] = position = position + length
                yield mask.data(line) if length - ended <= limit else _skipped(length, limit)
    except OSError:
        return


def _pass_over(log: BinaryIO) -> bool:
    """Go to the start of the next line. False if this one has no end yet."""
    while chunk := log.read(_CHUNK):
        if (at := chunk.find(b"\n")) >= 0:
            log.seek(at + 1 - len(chunk), 1)
            return True
    return False


def _skipped(length: int, limit: int) -> _Notice:
    return _Notice(
        f"A line of {length:,} bytes was skipped, since it is over the limit of {limit:,}. "
        "To read it, raise limits.transcript_line_bytes in supervisor.toml.\n".encode()
    )


def records(path: Path, cursor: Cursor | None = None, end: int | None = None) -> Iterator[Record]:
    for line in lines(path, cursor, end):
        if isinstance(line, _Notice):
            yield {"type": SKIPPED, "text": line.decode().strip()}
        elif record := parse(line):
            yield record


def last_records(path: Path, end: int | None = None) -> list[Record]:
    """The records just before `end`, or at the end of the log, newest first."""
    cursor = {str(path): max((size(path) if end is None else end) - _TAIL_BYTES, 0)}
    found = [parse(line) for line in lines(path, cursor, end, finished=True)]
    return [record for record in reversed(found) if record]


def first(records: list[Record], type: str) -> Record:
    return next((record for record in records if record.get("type") == type), {})


def size(path: Path) -> int:
    try:
        if HARNESS_HOME not in path.parts:
            return path.stat().st_size
        with open_log(path) as log:
            return log.seek(0, 2)
    except OSError:
        return 0


def parse(line: bytes | str) -> Record:
    try:
        return table(json.loads(line))
    except (ValueError, RecursionError, MemoryError):
        return {}


def table(value: Any) -> Record:
    return value if isinstance(value, dict) else {}


def string(value: Any) -> str:
    return value if isinstance(value, str) else ""


def number(value: Any) -> float:
    """A count, a price or a time: anything else is 0."""
    return value if isinstance(value, int | float) and 0 < value < 1e18 else 0


def blocks(content: Any) -> list[Record]:
    """A message's content, which is one string or a list of blocks."""
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return [table(block) for block in content] if isinstance(content, list) else []


def text_of(content: Any) -> str:
    parts = (
        "[image]" if block.get("type") == "image" else string(block.get("text"))
        for block in blocks(content)
    )
    return "\n".join(part for part in parts if part)
