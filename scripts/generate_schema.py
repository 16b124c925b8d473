"""Writes the SQL that makes a new store, from what the migrations make of an empty file."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing

from pdx.store import migrations

HEADING = "-- What the migrations make of an empty file. Do not edit it: run `make schema`."
MOMENT = re.compile(r"'\d{4}-\d\d-\d\d \d\d:\d\d:\d\d'")


def statements(db: sqlite3.Connection) -> Iterator[str]:
    made = db.execute("SELECT type, name, sql FROM sqlite_master ORDER BY rowid").fetchall()
    virtual = [name for _, name, sql in made if sql and sql.startswith("CREATE VIRTUAL")]
    # SQLite makes these by itself.
    own = ("sqlite_", *(f"{name}_" for name in virtual))
    for kind, name, sql in made:
        if sql and not (kind == "table" and name.startswith(own)):
            yield sql
            if kind == "table":
                yield from rows(db, name)
    yield f"PRAGMA user_version={migrations.head()}"


def rows(db: sqlite3.Connection, table: str) -> Iterator[str]:
    columns = [row[1] for row in db.execute(f"PRAGMA table_info({table})")]
    quoted = ", ".join(f'quote("{column}")' for column in columns)
    for row in db.execute(f"SELECT {quoted} FROM {table}"):
        values = MOMENT.sub("datetime('now')", ", ".join(row))
        yield f"INSERT INTO {table} VALUES ({values})"


if __name__ == "__main__":
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as store:
        migrations.upgrade(store)
        migrations.SCHEMA.write_text(f"{HEADING}\n" + "".join(f"{s};\n" for s in statements(store)))
