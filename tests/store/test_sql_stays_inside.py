"""Only the store speaks SQL. Everything else calls its functions."""

import ast
import re
from pathlib import Path

import pytest

import pdx

SOURCE = Path(pdx.__file__).parent
RAW = {"run", "all", "one", "value", "insert", "db"}
CURSOR = {"execute", "executemany", "executescript", "fetchone", "fetchall"}
# Queries here are in capitals, which prose is not. The gate's patterns for the SQL of the
# commands that it classifies are in lower case.
SQL = re.compile(
    r"""\bSELECT\s | \b(INSERT|REPLACE)\s+(OR\s+\w+\s+)?INTO\b | \bUPDATE\s.*\bSET\b
    | \bDELETE\s+FROM\b | \b(CREATE|DROP|ALTER)\s+(\w+\s+)?(TABLE|INDEX|VIEW|TRIGGER)\b
    | \b(PRAGMA|SAVEPOINT|WHERE|JOIN)\s | \b(ORDER|GROUP|INDEXED)\s+BY\b
    | \b(AND|OR)\s+[\w.]+\s*(!?=|[<>]|IN\b|IS\b|GLOB\b|LIKE\b)""",
    re.VERBOSE | re.DOTALL,
)
# In any other case, a string must start as a whole statement does, which prose does not.
STATEMENT = re.compile(
    r"""\s*( select\s+(distinct\s+)?[\w.*()]+(\s+as\s+\w+)?(\s*,\s*[\w.*()]+(\s+as\s+\w+)?)*
        \s+from\s+\w+(\s+\w)?\s*($|;|\b(where|join|left|order|group|limit|indexed)\b)
    | (insert|replace)\s+(or\s+\w+\s+)?into\s+\w+\s*(\(|values\b|select\b)
    | update\s+\w+\s+set\s+\w+\s*= | delete\s+from\s+\w+\s*($|;|where\b)
    | (create|drop|alter)\s+(table|index|view|trigger)\s | pragma\s+\w+ )""",
    re.VERBOSE | re.IGNORECASE,
)


def transactions(tree):
    """The names that stand for a `Tx`: by custom, by annotation, or from a `with`."""
    names = {"tx", "_tx"}
    for node in ast.walk(tree):
        match node:
            case ast.arg(arg=name, annotation=ast.Name(id="Tx") | ast.Constant(value="Tx")):
                names.add(name)
            case ast.withitem(ast.Call(ast.Attribute(attr="read" | "write")), ast.Name(name)):
                names.add(name)
    return names


def launches(call):
    """The shim's `launch.execute` runs a program."""
    return ast.unparse(call.func) == "launch.execute"


def faults(code):
    tree = ast.parse(code)
    held = transactions(tree)
    for node in ast.walk(tree):
        match node:
            case ast.Import(names) if any(each.name.startswith("sqlite3") for each in names):
                yield node.lineno, "imports sqlite3"
            case ast.ImportFrom(str(module)) if module.startswith("sqlite3"):
                yield node.lineno, "imports sqlite3"
            case ast.Attribute(ast.Name(owner) | ast.Attribute(attr=owner), name) if (
                owner in held and name in RAW
            ):
                yield node.lineno, f"uses Tx.{name}"
            case ast.Call(ast.Attribute(attr=name)) if name in CURSOR and not launches(node):
                yield node.lineno, f"calls {name}"
            case ast.Constant(str(text)) if SQL.search(text) or STATEMENT.match(text):
                yield node.lineno, "holds SQL"


def test_no_sql_stands_outside_the_store():
    outside = [file for file in SOURCE.rglob("*.py") if not file.is_relative_to(SOURCE / "store")]
    assert SOURCE / "views/graph.py" in outside
    found = [
        f"{file.relative_to(SOURCE)}:{line} {fault}"
        for file in sorted(outside)
        for line, fault in faults(file.read_text())
    ]
    assert not found, "\n".join(["Move these into a function of the store:", *found])


@pytest.mark.parametrize(
    ("code", "fault"),
    [
        ("import os, sqlite3 as lite", "imports sqlite3"),
        ("def f():\n    from sqlite3 import Row", "imports sqlite3"),
        ("tx.all(query)", "uses Tx.all"),
        ("self._tx.value(query)", "uses Tx.value"),
        ("tx.insert('tasks', id=1)", "uses Tx.insert"),
        ("connection = tx.db", "uses Tx.db"),
        ("def f(past: Tx):\n    past.one(query)", "uses Tx.one"),
        ("with store.write() as later:\n    later.run(query)", "uses Tx.run"),
        ("cursor.fetchall()", "calls fetchall"),
        ("store.connection.execute(query)", "calls execute"),
        ("query = 'select id from tasks where status = ?'", "holds SQL"),
        ("query = 'select count(*), t.id from tasks t join runs'", "holds SQL"),
        ("query = 'update tasks set parked = null'", "holds SQL"),
        ("query = 'insert into tasks values (?)'", "holds SQL"),
        ("query = 'delete from events'", "holds SQL"),
        ("query = f'SELECT {columns} FROM tasks'", "holds SQL"),
        ("query = 'UPDATE tasks\\n SET parked = NULL'", "holds SQL"),
        ("query = 'INSERT OR IGNORE INTO tasks VALUES (?)'", "holds SQL"),
        ("query = 'DELETE FROM events'", "holds SQL"),
        ("query = 'PRAGMA user_version'", "holds SQL"),
        ("listing(tx, 'WHERE blockers = 0')", "holds SQL"),
        ("listing(tx, ' AND capability = ?')", "holds SQL"),
    ],
)
def test_each_way_of_speaking_sql_is_caught(code, fault):
    assert [found for _, found in faults(code)] == [fault]


@pytest.mark.parametrize(
    "code",
    [
        "tx.event('task.noted'); tasks.insert(tx); git.run(repo); lines.insert(0, tx.now)",
        "say('Select one from the list, where it is set, or delete from the end.')",
        "DANGEROUS = re.compile(r'drop\\s+table|delete\\s+from', re.I); knows('sqlite3')",
    ],
)
def test_store_functions_prose_and_the_gates_patterns_are_not_sql(code):
    assert list(faults(code)) == []
