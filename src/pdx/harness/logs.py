"""Reading logs that are still being written, and that may hold anything."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pdx.harness.protocol import Cursor

Record = dict[str, Any]
_TAIL_BYTES = 4 << 20


def lines(
    path: Path, cursor: Cursor | None = None, end: int | None = None, *, finished: bool = False
) -> Iterator[bytes]:
    """Whole lines past the cursor, which moves with them. Half a line waits for its end."""
    cursor = {} if cursor is None else cursor
    try:
        with path.open("rb") as log:
            start = cursor.get(str(path), 0)
            # A log that has shrunk was trimmed or replaced.
            position = log.seek(start if start <= log.seek(0, 2) else 0)
            for line in log:
                whole = finished or line.endswith(b"\n")
                if not whole or (end is not None and position >= end):
                    return
                cursor[str(path)] = position = position + len(line)
                yield line
    except OSError:
        return


def records(path: Path, cursor: Cursor | None = None, end: int | None = None) -> Iterator[Record]:
    for line in lines(path, cursor, end):
        if record := parse(line):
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
        return path.stat().st_size
    except OSError:
        return 0


def parse(line: bytes | str) -> Record:
    try:
        return table(json.loads(line))
    except (ValueError, RecursionError):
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
