"""Puts a table's stand-in before each query that names it, so that no query needs to know."""

import re
import sqlite3

from pdx.store.withholding import columns
from pdx.store.withholding.subjects import Subjects

_QUERY = re.compile(r"\s*(?:(WITH(?:\s+RECURSIVE)?)\b|(?=SELECT\b|VALUES\b))", re.IGNORECASE)
# A stand-in has no index to name. SQLite still finds the table's own.
_HINTS = re.compile(r"\bINDEXED BY \w+|\b(?:main|temp)\.", re.IGNORECASE)
# From 3.35 on, SQLite would otherwise copy a whole table that a query names twice.
_AS = "AS NOT MATERIALIZED" if sqlite3.sqlite_version_info >= (3, 35) else "AS"
_TABLES = """SELECT name FROM {}.sqlite_master
    WHERE type IN ('table', 'view') AND sql NOT LIKE 'CREATE VIRTUAL%'"""


class Screen:
    """For one transaction."""

    def __init__(self, db: sqlite3.Connection, subjects: Subjects) -> None:
        self._db, self._subjects = db, subjects
        # A temporary table, as of a past moment, hides the real one.
        self._schemas = {
            row[0]: schema
            for schema in ("main", "temp")
            for row in db.execute(_TABLES.format(schema))
        }
        # A task that this transaction makes can hold only what came through the screen.
        self._newest = db.execute("SELECT coalesce(max(seq), 0) FROM main.tasks").fetchone()[0]
        self._stand_ins: dict[tuple[str, bool], str] = {}
        self._answers: dict[tuple[object, ...], bool] = {}
        db.create_function("withheld", -1, self._is_withheld)
        db.create_function("without_words", 1, columns.without_words)

    def rewrite(self, sql: str) -> str:
        if not (start := _QUERY.match(sql)):
            return sql
        words = set(re.findall(r"\w+", sql.lower()))
        named = sorted(words & self._schemas.keys())
        stand_ins = [text for name in named if (text := self._stand_in(name, "rowid" in words))]
        if not stand_ins:
            return sql
        rest = _HINTS.sub("", sql[start.end() :])
        return f"{start[1] or 'WITH'} {', '.join(stand_ins)}{',' if start[1] else ''} {rest}"

    def tidy(self, cursor: sqlite3.Cursor) -> sqlite3.Cursor:
        """A stand-in's row id is a column like any other, which `SELECT *` must not give."""
        names = [each[0] for each in cursor.description or ()]
        kept = [at for at, name in enumerate(names) if name != "rowid"]
        if kept and len(kept) < len(names):
            shape = self._db.execute("SELECT " + ", ".join(f'0 AS "{names[at]}"' for at in kept))
            shape.fetchall()
            cursor.row_factory = lambda _, row: sqlite3.Row(shape, tuple(row[at] for at in kept))
        return cursor

    def _is_withheld(self, kind: str, *values: str | None) -> bool:
        if values[0] is None:
            return False
        # Each column of a row asks, and a write may change the answer.
        key = (self._db.total_changes, kind, *values)
        if key not in self._answers:
            self._answers[key] = getattr(self._subjects, kind)(*values)
        return self._answers[key]

    def _stand_in(self, table: str, with_rowid: bool) -> str:
        """Empty for a table that holds nobody's words."""
        if (table, with_rowid) not in self._stand_ins:
            self._stand_ins[table, with_rowid] = self._compose(table, with_rowid)
        return self._stand_ins[table, with_rowid]

    def _compose(self, table: str, with_rowid: bool) -> str:
        schema = self._schemas[table]
        declared = {c[1]: c[2] for c in self._db.execute(f"PRAGMA {schema}.table_info({table})")}
        withheld = columns.condition(table, declared)
        if table == "tasks":
            withheld = f"w.seq <= {self._newest} AND ({withheld})"
        where = ""
        if table in columns.LEFT_OUT:
            where, withheld = f"WHERE NOT ({withheld})", "0"
        shown = {
            name: columns.shown(table, name, type, withheld) for name, type in declared.items()
        }
        if all(each == f'w."{name}"' for name, each in shown.items()):
            return ""
        if with_rowid:
            shown["rowid"] = "w.seq" if "seq" in declared else "w.rowid"
        listed = ", ".join(f'{each} AS "{name}"' for name, each in shown.items())
        return f"{table} {_AS} (SELECT {listed} FROM {schema}.{table} w {where})"
