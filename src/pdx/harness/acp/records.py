"""The transcript that the bridge keeps, since the protocol has none: writing it, and reading it."""

import json
import os
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pdx.harness import logs
from pdx.harness.acp.profile import Spent
from pdx.harness.protocol import Entry
from pdx.harness.usage.tally import Tally
from pdx.system.files import private_dir


class Transcript:
    def __init__(self, path: Path) -> None:
        self._path = private_dir(path.parent) / path.name
        self._saying: list[str] = []
        # An agent gives the cost of its whole session, with what earlier runs spent.
        costs = (each for each in logs.records(path) if each.get("type") == "cost")
        self._cost = [0, *(logs.number(each.get("total")) for each in costs)][-1]

    def hear(self, chunk: str) -> None:
        """A reply comes in pieces, and is written whole before the next record."""
        self._saying.append(chunk)

    def write(self, type: str, **facts: Any) -> None:
        self.flush()
        time = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        descriptor = os.open(self._path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        with open(descriptor, "w", encoding="utf-8") as file:
            file.write(json.dumps({"type": type, "time": time, **facts}) + "\n")

    def flush(self) -> None:
        said, self._saying = "".join(self._saying).strip(), []
        if said:
            self.write("assistant", text=said)

    def spend(self, spent: Spent) -> None:
        self.write("usage", **spent._asdict())

    def cost(self, total: float) -> None:
        if total != self._cost:
            # One that has fallen began again from nothing.
            self.write("cost", total=total, usd=total - self._cost if total > self._cost else total)
            self._cost = total

    def start_over(self) -> None:
        self._cost = 0


def entries(record: logs.Record) -> Iterator[Entry]:
    kind, failed = record.get("type"), bool(record.get("is_error"))
    time, text, tool = (logs.string(record.get(key)) for key in ("time", "text", "tool"))
    if kind == "tool_call":
        yield Entry.call(time, tool, logs.table(record.get("arguments")))
    elif kind in ("user", "assistant", "system", "tool_result"):
        yield Entry(time, kind, text, tool or None, is_error=failed)


def spend(count: Tally, log: Path, record: logs.Record) -> None:
    if record.get("type") == "usage":
        tokens = map(record.get, ("input", "output", "cache_read", "cache_write"))
        count.count("", tokens, logs.string(record.get("model")))
    elif record.get("type") in ("assistant", "tool_call"):
        count.spoke = True
    elif record.get("type") == "cost":
        count.costs["total"] = count.costs.get("total", 0) + logs.number(record.get("usd"))
