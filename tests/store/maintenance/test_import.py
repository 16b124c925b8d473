import sqlite3
from contextlib import closing

import pytest

from pdx.domain.errors import Invalid, UserError
from pdx.store import claims, transfer
from pdx.store.db import Store
from pdx.store.graph import artifacts, gate_edges
from pdx.store.maintenance.original.derive import chain_roots
from pdx.store.records import events, runs, scopes
from pdx.store.reports import summaries
from pdx.system import sockets
from tests.support import original
from tests.support.cli import InProcess
from tests.support.store import RULES


@pytest.fixture
def old(tmp_path):
    """Makes an original database, and keeps it open so that its rows are only in its WAL."""
    (tmp_path / "shop").mkdir()
    (tmp_path / "old").mkdir()
    (tmp_path / "link").symlink_to(tmp_path / "shop")
    opened = []

    def make(*statements, older=False):
        file = tmp_path / "old/pithos.sqlite"
        opened.append(original.build(file, tmp_path / "shop", tmp_path / "link", older))
        for statement in statements:
            opened[-1].execute(statement)
        return file

    yield make
    for db in opened:
        db.close()


def test_every_row_arrives_and_the_source_is_untouched(driver, old):
    file = old()
    before = {part: part.read_bytes() for part in file.parent.iterdir()}
    imported = transfer.import_original(driver.store, file)

    assert {part: part.read_bytes() for part in file.parent.iterdir()} == before
    assert b"task_plan" not in before[file]
    with closing(sqlite3.connect(file)) as source:
        source.row_factory = sqlite3.Row
        for table in imported.counts.keys() - {"scopes", "runs", "repair_alerts", "events"}:
            theirs = [dict(row) for row in source.execute(f"SELECT * FROM {table} ORDER BY rowid")]
            ours = driver.sql(f"SELECT * FROM {table} ORDER BY rowid")
            for their, our in zip(theirs, ours, strict=True):
                changed = {name for name in their if their[name] != our[name]} - {"scope_id"}
                assert not changed or their["id"] == "task_held"
    assert len(imported.counts) == 11
    assert [(alert["id"], alert["kind"]) for alert in driver.alerts()] == [
        ("task_alert", "task_failed")
    ]
    assert driver.task("task_retired").status == "queued"
    assert driver.sql("PRAGMA foreign_key_check") == []


def test_spellings_of_a_directory_become_one_scope(driver, old, tmp_path):
    assert transfer.import_original(driver.store, old()).merged_scopes == 1
    _, shop, tree = (usage.scope for usage in driver.do(scopes.listing, True))
    assert (shop.id, shop.description) == (f"repo:{tmp_path}/shop", "The shop")
    assert shop.archived_at is None
    assert (tree.parent_repo_path, tree.archived_at) == (shop.canonical_path, original.WHEN)
    assert driver.task("task_next").scope_id == driver.do(runs.get, "run_war").scope_id == shop.id


@pytest.mark.parametrize("older", [False, True])
def test_the_work_carries_on_in_order(driver, old, tmp_path, older):
    imported = transfer.import_original(driver.store, old(older=older))
    assert imported.requeued_task_ids == ["task_held"]
    held = driver.task("task_held")
    assert (held.status, held.attempts, held.fencing_token, held.claim_sequence) == (
        "queued",
        1,
        3,
        2,
    )
    assert driver.sql("SELECT id FROM runs WHERE status = 'live'") == [{"id": original.SYSTEM}]
    assert {driver.task(f"task_{id}").chain_id for id in ("next", "alert", "new")} == {"task_plan"}

    order = [
        driver.do(claims.complete, *driver.claim("execute", f"repo:{tmp_path}/link"), {}).id
        for _ in range(3)
    ]
    assert order == ["task_new", "task_next", "task_held"]
    assert driver.do(gate_edges.to, "task_plan").state == "open"
    assert driver.finish("escalate") == "task_alert"
    assert driver.finish("review") == "task_review"
    statuses = [artifact.status for artifact in driver.do(artifacts.listing, "task_plan")]
    assert statuses == ["active", "active" if older else "rejected"]


def test_events_keep_their_order_and_gain_the_status(driver, old):
    transfer.import_original(driver.store, old())
    payloads = [e["payload"] for e in driver.do(events.tail) if e["task_id"] == "task_plan"]
    assert [(p["step"], p["status"], p["attempts"]) for p in payloads] == [
        (0, "queued", 0),
        (1, "claimed", 1),
        (2, "claimed", 1),
        (3, "done", 1),
    ]
    assert driver.do(events.pruned_before) == 1_748_772_000


@pytest.mark.parametrize(
    ("flaw", "named"),
    [
        ("UPDATE tasks SET status = 'odd' WHERE id = 'task_late'", "tasks.*task_late.*status"),
        ("UPDATE tasks SET updated_at = 'noon' WHERE id = 'task_late'", "task_late.*updated_at"),
        ("UPDATE artifacts SET task_id = 'task_gone'", "artifact_b.*FOREIGN KEY"),
        ("ALTER TABLE events DROP COLUMN type", "events.*type"),
        ("ALTER TABLE task_edges RENAME TO task_dependencies", "no task_edges table"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_imported(driver, old, flaw, named):
    before = driver.dump()
    with pytest.raises(Invalid, match=named):
        transfer.import_original(driver.store, old(flaw))
    assert driver.dump() == before


def test_opening_an_original_backs_it_up_and_converts_it(old):
    file = old()
    with Store(file, lambda: RULES).read() as tx:
        assert tx.value("SELECT count(*) FROM tasks WHERE chain_id = 'task_plan'") == 6
    (copy,) = (file.parent / "backups").iterdir()
    with closing(sqlite3.connect(copy)) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (0,)
        assert db.execute("SELECT count(*) FROM tasks").fetchone() == (11,)
    assert file.stat().st_mode & 0o777 == 0o600


def test_an_original_that_cannot_be_converted_is_left_as_it_was(old):
    file = old("UPDATE tasks SET status = 'odd'")
    with pytest.raises(Invalid, match="Nothing was changed"):
        Store(file, lambda: RULES).open()
    with closing(sqlite3.connect(file)) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (0,)
    assert not list(file.parent.glob(".draft*"))


def test_an_original_is_not_converted_under_its_running_daemon(old):
    file = old()
    with sockets.bind(file.parent / "pdx.sock"), pytest.raises(UserError, match="still open"):
        Store(file, lambda: RULES).open()
    with closing(sqlite3.connect(file)) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (0,)
    # The socket's file outlives its daemon.
    with Store(file, lambda: RULES).read() as tx:
        assert tx.value("SELECT count(*) FROM tasks") == 11


@pytest.mark.parametrize(
    ("stored", "shown"),
    [
        ('{"summary": "é"}', {"summary": "é"}),
        ("[1]", {"value": [1]}),
        ("oops", {"value": "oops"}),
        ('{"a": 1e999}', {"value": '{"a": 1e999}'}),
    ],
)
def test_any_stored_result_can_be_shown(driver, old, stored, shown):
    transfer.import_original(driver.store, old(f"UPDATE tasks SET result_json = '{stored}'"))
    assert driver.do(summaries.details, ["task_plan"])[0]["result"] == shown


def test_importing_the_boxs_own_file_says_what_to_do(box, tmp_path):
    box.paths.data.mkdir()
    original.build(box.paths.database, tmp_path, tmp_path / "link").close()
    before = box.paths.database.read_bytes()
    assert "pdx open" in InProcess(box).error("pdx", "import", box.paths.database)["message"]
    assert box.paths.database.read_bytes() == before


def test_the_command_adds_to_a_box_once(box, old):
    cli, file = InProcess(box), old("CREATE TABLE notes (text)")
    assert cli.error("pdx", "import", "absent.sqlite")["code"] == "NOT_FOUND"
    assert not box.paths.data.exists()
    cli.run("pdx", "add", "Mine")
    imported = cli.json("pdx", "import", file, "--json")
    assert (imported["counts"]["tasks"], imported["unknown_tables"]) == (11, ["notes"])
    assert "imported before" in cli.error("pdx", "import", file)["message"]
    cli.run("pdx", "backup", box.root / "ours.sqlite")
    assert "pdx restore" in cli.error("pdx", "import", box.root / "ours.sqlite")["message"]
    assert len(box.sql("SELECT id FROM tasks")) == 12


def test_chain_roots_of_a_long_line_and_of_a_loop():
    line = {f"t{n}": f"t{n - 1}" for n in range(10_000, 0, -1)}
    assert set(chain_roots(line).values()) == {"t0"}
    assert chain_roots({"a": "b", "b": "a"}) == {"a": "a", "b": "a"}
