"""The store and the config that each release made open today, and work on them carries on."""

import shutil
import sqlite3
from collections import Counter
from contextlib import closing

import pytest

from pdx.store import migrations
from tests.releases.promises import RELEASES
from tests.support import fagent
from tests.support.cli import InProcess

_SHADOWS = ("data", "idx", "content", "docsize", "config")


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def saved(request, box):
    """The release's store, read only. The box has a copy of it, and of its config."""
    box.paths.data.mkdir(mode=0o700)
    shutil.copytree(request.param / "config", box.paths.user)
    shutil.copy(request.param / "pithos.sqlite", box.paths.database)
    uri = f"{(request.param / 'pithos.sqlite').as_uri()}?immutable=1"
    with closing(sqlite3.connect(uri, uri=True)) as db:
        yield db


def tables(db):
    """Not those in which FTS5 keeps its index, which a migration may build again."""
    listed = dict(db.execute("SELECT name, sql FROM sqlite_master WHERE type = 'table'"))
    virtual = tuple(name for name, sql in listed.items() if sql.startswith("CREATE VIRTUAL"))
    shadows = {f"{name}_{part}" for name in virtual for part in _SHADOWS}
    return [name for name in listed if name not in {*virtual, *shadows}]


def losses(saved, file):
    """What the saved store held that `file` does not, read by the saved store's own columns."""
    found = []
    with closing(sqlite3.connect(file)) as today:
        for table in tables(saved):
            columns = [f"[{row[1]}]" for row in saved.execute(f"PRAGMA table_info({table})")]
            query = f"SELECT {', '.join(columns)} FROM {table}"
            try:
                if lost := Counter(saved.execute(query)) - Counter(today.execute(query)):
                    found.append(f"{table}: {lost.total()} rows")
            except sqlite3.OperationalError as error:
                found.append(f"{table}: {error}")
    return found


def titled(box, title):
    return box.sql("SELECT * FROM tasks WHERE title = ?", title)[0]


def test_every_table_was_in_use(saved):
    assert [
        name for name in tables(saved) if not saved.execute(f"SELECT 1 FROM {name}").fetchone()
    ] == []
    live = saved.execute("SELECT mode FROM launches JOIN runs ON id = run_id WHERE phase = 'live'")
    assert set(live) == {("afk",), ("hitl",)}


def test_it_migrates_with_every_row_and_column_intact(box, saved):
    InProcess(box).run("pdx", "task", "list")

    assert box.sql("PRAGMA user_version") == [{"user_version": migrations.head()}]
    assert losses(saved, box.paths.database) == []
    assert box.sql("PRAGMA integrity_check") == [{"integrity_check": "ok"}]
    assert box.sql("PRAGMA foreign_key_check") == []


@pytest.mark.parametrize(
    ("change", "lost"),
    [
        ("ALTER TABLE launches ADD COLUMN new TEXT", []),
        ("INSERT INTO hook_cursors VALUES ('new', 1)", []),
        ("ALTER TABLE launches DROP COLUMN pid", ["launches: no such column: pid"]),
        ("DROP TABLE halts", ["halts: no such table: halts"]),
        ("DELETE FROM events WHERE seq = 1", ["events: 1 rows"]),
        ("UPDATE tasks SET attempts = 9 WHERE seq < 3", ["tasks: 2 rows"]),
    ],
)
def test_a_loss_would_be_seen(box, saved, change, lost):
    box.sql(change)
    assert losses(saved, box.paths.database) == lost


def test_its_history_can_be_read_and_its_runs_finish_their_work(box, saved):
    cli = InProcess(box)
    design, waiting = titled(box, "Design"), titled(box, "Waiting")
    (holder,) = box.sql("SELECT id FROM runs WHERE task_id = ?", design["id"])

    def found(words):
        return {hit["task_id"] for hit in cli.json("pdx", "search", words, "--json")["hits"]}

    assert design["id"] in str(cli.json("pdx", "status", "--json"))
    assert titled(box, "plan")["id"] in found("Évidence")
    assert cli.json("pdx", "cost", "--since", "2000-01-01", "--json")["total"]["usd"] == 6.75
    for (task,) in saved.execute("SELECT id FROM tasks"):
        assert task in cli.run("pithos", "task", "inspect", task).stdout
        assert task in cli.run("pdx", "graph", task, "--all", "--json").stdout

    cli.run("pdx", "resume")
    held = [design["id"], "--run", holder["id"], "--token", design["fencing_token"]]
    cli.run("pithos", "task", "complete", *held)
    run = cli.register("toil")
    assert cli.finish(run) == waiting["id"]
    added = cli.enqueue(run, "Numbats", "--after", waiting["id"])
    assert found("numbats") == {added}
    assert cli.claim(run)["id"] == added


def test_a_box_opens_on_it_and_takes_over_from_the_runs_that_are_lost(box, saved):
    fagent.install(box)
    box.run("pdx", "resume")
    box.open()

    for title in ("Design", "Ready", "Waiting"):
        assert box.wait_for_task(titled(box, title)["id"], "done")["attempts"] == 1
    for (run,) in saved.execute("SELECT run_id FROM launches"):
        query = "SELECT 1 FROM launches WHERE run_id = ? AND phase = 'gone'"
        box.wait(lambda query=query, run=run: box.sql(query, run), f"{run} to be gone")
