from contextlib import closing

from pdx.store import migrations
from pdx.store.connection import connect


def add_row(db, table, **values):
    needed = db.execute(f"SELECT name FROM pragma_table_info('{table}') WHERE \"notnull\"")
    row = {**{name: 0 for (name,) in needed}, **values}
    marks = ", ".join("?" * len(row))
    db.execute(f"INSERT INTO {table} ({', '.join(row)}) VALUES ({marks})", list(row.values()))


def test_earlier_launches_get_the_host_of_their_mode(tmp_path):
    path = tmp_path / "pithos.sqlite"
    path.touch()
    with closing(connect(path)) as db:
        migrations.upgrade(db, 9)
        db.execute("PRAGMA foreign_keys=OFF")
        for mode in ("afk", "hitl"):
            add_row(db, "runs", id=f"run_{mode}", mode=mode, status="live")
            add_row(db, "launches", run_id=f"run_{mode}", phase="live", pid=7)
        migrations.upgrade(db, 10)
        rows = db.execute("SELECT run_id, host, pid FROM launches ORDER BY run_id")
        assert list(map(tuple, rows)) == [("run_afk", "process", 7), ("run_hitl", "tmux", 7)]
