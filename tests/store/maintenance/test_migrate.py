import re
import sqlite3
import sys
from contextlib import closing

import pytest
import sqlalchemy
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from pdx.domain.errors import FsError, UserError
from pdx.store import migrations, tables
from pdx.store.connection import connect, sibling
from pdx.store.db import Store
from tests.support import original
from tests.support.store import RULES


def opened(path, create=False):
    store = Store(path, lambda: RULES, create=create)
    store.open()
    return store


def contents(path):
    with closing(sqlite3.connect(path)) as db:
        return db.execute("PRAGMA user_version").fetchone()[0], list(db.iterdump())


def test_migrations_are_numbered_from_one_without_gap_or_twin():
    assert [version for version, _ in migrations.steps()] == list(range(1, migrations.head() + 1))


def test_migrated_equals_declared(driver):
    # A virtual table, and the tables that SQLite keeps for it, cannot be declared.
    sql = "SELECT name FROM sqlite_master WHERE sql LIKE 'CREATE VIRTUAL TABLE%'"
    virtual = [row["name"] for row in driver.sql(sql)]
    parts = ("", "_data", "_idx", "_content", "_docsize", "_config")
    hidden = {name + part for name in virtual for part in parts}
    options = {"include_name": lambda name, kind, _: kind != "table" or name not in hidden}
    migrated = sqlalchemy.create_engine(f"sqlite:///{driver.store.path}")
    declared = sqlalchemy.create_engine("sqlite://")
    tables.declared().create_all(declared)
    with migrated.connect() as ours, declared.connect() as wanted:
        context = MigrationContext.configure(ours, opts=options)
        assert compare_metadata(context, tables.declared()) == []
        # Alembic compares neither primary keys nor the conditions of partial indexes.
        for table in tables.declared().tables:
            assert keys_and_indexes(ours, table) == keys_and_indexes(wanted, table)
    migrated.dispose()


def keys_and_indexes(connection, table):
    sql = "SELECT sql FROM sqlite_master WHERE type = 'index' AND tbl_name = ? AND sql NOT NULL"
    indexes = {" ".join(row[0].split()) for row in connection.exec_driver_sql(sql, (table,))}
    return sqlalchemy.inspect(connection).get_pk_constraint(table)["constrained_columns"], indexes


def timeless(path):
    version, dump = contents(path)
    return version, [re.sub(r"'\d{4}-\d\d-\d\d [\d:]{8}'", "now", line) for line in dump]


def migrated(path):
    path.touch()
    with closing(connect(path)) as db:
        migrations.upgrade(db)
    return path


def test_a_new_store_is_what_the_migrations_make(tmp_path):
    assert f"user_version={migrations.head()};" in migrations.SCHEMA.read_text(), "Run: make schema"
    opened(tmp_path / "new", create=True).close()
    assert timeless(tmp_path / "new") == timeless(migrated(tmp_path / "migrated"))


def test_migrations_make_up_for_a_saved_schema_that_is_behind(tmp_path, monkeypatch):
    (tmp_path / "schema.sql").write_text("PRAGMA user_version=0;")
    monkeypatch.setattr(migrations, "SCHEMA", tmp_path / "schema.sql")
    opened(tmp_path / "new", create=True).close()
    assert timeless(tmp_path / "new") == timeless(migrated(tmp_path / "migrated"))


def test_a_new_store_is_private_and_durable(tmp_path):
    with opened(tmp_path / "new/pithos.sqlite", create=True).write() as tx:
        tx.event("test")
        pragmas = [tx.value(f"PRAGMA {p}") for p in ("journal_mode", "synchronous", "foreign_keys")]
        assert pragmas == ["wal", 2, 1]
        assert {file.stat().st_mode & 0o777 for file in (tmp_path / "new").iterdir()} == {0o600}
    assert (tmp_path / "new").stat().st_mode & 0o777 == 0o700


def test_only_create_makes_a_store(tmp_path):
    with pytest.raises(UserError, match="pdx init"):
        opened(tmp_path / "absent.sqlite")
    with pytest.raises(FsError, match="not a file"):
        opened(tmp_path, create=True)
    assert not list(tmp_path.iterdir())


def test_an_empty_file_becomes_a_store_unless_it_was_one(tmp_path):
    path = tmp_path / "from-mktemp"
    path.touch()
    opened(path, create=True).close()
    path.write_bytes(b"")
    with pytest.raises(FsError, match="pdx restore"):
        opened(path, create=True)


def test_a_current_store_opens_without_the_heavy_libraries(box, driver):
    script = """if True:
        import sys, pathlib
        from pdx.store import claims, db, endings, enqueue, repair, supersede, transfer
        db.Store(pathlib.Path(sys.argv[1]), None).open()
        print(*{"alembic", "sqlalchemy", "sqlmodel", "pydantic"} & sys.modules.keys())
    """
    assert box.run(sys.executable, "-c", script, driver.store.path).stdout == "\n"


@pytest.mark.parametrize(
    "damage",
    [
        pytest.param(lambda data: b"\0" * 100 + data[100:], id="ruined header"),
        pytest.param(lambda data: data[: len(data) // 8192 * 4096], id="half the pages"),
        pytest.param(lambda data: data[:-1], id="one byte short"),
        pytest.param(lambda data: data[:50], id="half a header"),
        pytest.param(lambda data: data[:1], id="one byte"),
    ],
)
def test_a_damaged_file_is_refused_and_left_alone(driver, damage):
    driver.add()
    driver.store.close()
    ruined = damage(driver.store.path.read_bytes())
    driver.store.path.write_bytes(ruined)
    with pytest.raises(FsError, match=r"damaged.*pdx restore"):
        opened(driver.store.path, create=True)
    assert driver.store.path.read_bytes() == ruined


def test_another_programs_database_is_left_alone(tmp_path):
    with closing(sqlite3.connect(tmp_path / "other")) as db:
        db.execute("CREATE TABLE recipes (name)")
    before = (tmp_path / "other").read_bytes()
    with pytest.raises(FsError, match="no Pithos tables"):
        opened(tmp_path / "other", create=True)
    assert (tmp_path / "other").read_bytes() == before


def test_a_newer_file_is_refused_untouched_with_its_wal(driver, tmp_path):
    driver.sql(f"PRAGMA user_version={migrations.head() + 1}")
    newer = tmp_path / "newer.sqlite"
    saved = {part: sibling(driver.store.path, part).read_bytes() for part in ("", "-wal")}
    for part, data in saved.items():
        sibling(newer, part).write_bytes(data)
    with pytest.raises(UserError, match="newer"):
        opened(newer, create=True)
    assert {part: sibling(newer, part).read_bytes() for part in saved} == saved
    # So is one that became newer under an open store.
    with pytest.raises(UserError, match="newer"):
        driver.add()


KILL_DURING_THE_LAST_MIGRATION = """
import importlib, os, pathlib, signal, sys
from pdx.store import db, migrations

last = importlib.import_module(migrations.steps()[-1][1])
upgrade = last.upgrade
last.upgrade = lambda: (upgrade(), os.kill(os.getpid(), signal.SIGKILL))
for path in sys.argv[1:]:
    if os.fork() == 0:
        db.Store(pathlib.Path(path), None).open()
        os._exit(0)
    assert os.waitstatus_to_exitcode(os.wait()[1]) == -signal.SIGKILL
"""


def test_a_killed_migration_leaves_the_old_schema_and_the_next_start_finishes(box, tmp_path):
    paths = [tmp_path / f"v{version}/pithos.sqlite" for version in range(migrations.head())]
    for version, path in enumerate(paths):
        path.parent.mkdir()
        path.touch()
        with closing(connect(path) if version else original.build(path, "/a", "/b")) as db:
            if version:
                migrations.upgrade(db, version)
                db.execute("PRAGMA journal_mode=WAL")
            db.execute("UPDATE scopes SET description = 'Kept' WHERE id = 'global'")
    before = [contents(path) for path in paths]

    box.run(sys.executable, "-c", KILL_DURING_THE_LAST_MIGRATION, *paths)

    assert [contents(path) for path in paths] == before
    assert all(list(path.parent.glob("backups/*.sqlite")) for path in paths[1:])
    for path, old in zip(paths, before, strict=True):
        with opened(path).read() as tx:
            assert tx.value("PRAGMA user_version") == migrations.head()
            assert tx.value("SELECT description FROM scopes WHERE id = 'global'") == "Kept"
        copies = [contents(copy) for copy in path.parent.glob("backups/*.sqlite")]
        assert copies[-1] == old
        assert not list(path.parent.glob(".draft*"))
