"""The original's rows, read by column name, since its files differ with their age."""

import json
import sqlite3
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError, create_model
from sqlmodel import SQLModel

from pdx.config import limits
from pdx.config.sizes import over
from pdx.domain.errors import Invalid
from pdx.domain.times import stamp

Row = dict[str, Any]

_TIMES = ("created_at", "updated_at", "completed_at", "archived_at", "released_at", "rejected_at")
# Before claims had a sequence of their own, the attempt served as one.
_OLDER_NAMES = {"claim_sequence": ("attempts", "attempt"), "gate_claim_sequence": ("gate_attempt",)}


class Source:
    def __init__(self, db: sqlite3.Connection, path: Path) -> None:
        self.db = db
        self.path = path
        listed = db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        self.tables = {row[0] for row in listed if not row[0].startswith("sqlite_")}
        if "task_edges" not in self.tables:
            raise Invalid(
                f"Cannot import {path}: it has no task_edges table, so it is older than any format "
                "that is known, and its tasks would lose their order. Nothing was changed. "
                "Move it aside to start afresh."
            )

    def rows(self, table: str) -> Iterator[Row]:
        """Oldest first. Times are to the second, so the order of insertion breaks ties."""
        if table not in self.tables:
            return
        columns = [column["name"] for column in self.db.execute(f"PRAGMA table_info({table})")]
        order = "julianday(created_at), rowid" if "created_at" in columns else "rowid"
        # SQLite then refuses a value by its recorded length, without reading it.
        limit = limits.in_force().import_row_bytes
        self.db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, min(limit, 2**31 - 1))
        try:
            for found in self.db.execute(f"SELECT * FROM {table} ORDER BY {order}"):
                yield self._modern(table, dict(found))
        except sqlite3.DataError:
            what, fix = f"A row of {table}", "Shorten it in a copy of the file"
            refusal = over(what, limit, "import_row_bytes", fix)
            raise Invalid(f"Cannot import {self.path}, so nothing was changed. {refusal}") from None

    def validated(self, model: type[SQLModel], row: Row) -> Row:
        """The row as our table declares it, with defaults for what an older file lacks."""
        try:
            return _validator(model).model_validate(row).model_dump(exclude={"seq"})
        except ValidationError as error:
            problem = error.errors()[0]
            cause = f"{problem['loc'][0]}: {problem['msg']}"
            raise self.refusal(str(model.__tablename__), row, cause) from None

    def refusal(self, table: str, row: Row, cause: object) -> Invalid:
        name = row.get("id") or row.get("task_id") or row.get("old_task_id")
        return Invalid(
            f"Cannot import {self.path}: in {table}, the row {name!r} is not valid ({cause}). "
            "Nothing was changed. Correct that row in a copy of the file, and import the copy."
        )

    def _modern(self, table: str, found: Row) -> Row:
        row = {name: _plain(value) for name, value in found.items() if value is not None}
        for name, older in _OLDER_NAMES.items():
            row.setdefault(name, next((row[old] for old in older if old in row), 0))
        for name in row.keys() & _TIMES:
            try:
                moment = datetime.fromisoformat(row[name])
            except (TypeError, ValueError):
                raise self.refusal(table, row, f"{name} is not a time") from None
            row[name] = stamp(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
        if "result_json" in row:
            row["result_json"] = json.dumps(json_object(row["result_json"]))
        return row


def json_object(text: str) -> dict[str, Any]:
    """Stored JSON as an object that can be printed again. Anything else goes under `value`."""
    try:
        value = json.loads(text)
        json.dumps(value, allow_nan=False)
    except (TypeError, ValueError, RecursionError):
        value = text
    return value if isinstance(value, dict) else {"value": value}


def _plain(value: Any) -> Any:
    if isinstance(value, str) and not value.isascii():
        value = value.encode(errors="surrogateescape")
    return value.decode(errors="replace") if isinstance(value, bytes) else value


@cache
def _validator(model: type[SQLModel]) -> type[BaseModel]:
    """The table's fields without its ORM machinery, which is slow for a million events."""
    fields: dict[str, Any] = {
        name: (field.annotation, field.default) for name, field in model.model_fields.items()
    }
    return create_model(model.__name__, **fields)
