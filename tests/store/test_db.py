"""Contention, full disks, replaced files and hostile text."""

import json
import sqlite3
import sys
from contextlib import closing, suppress
from pathlib import Path

import pytest

from pdx.domain.errors import FsError, Invalid, NotFound, UserError
from pdx.store import claims
from pdx.store.connection import sibling
from pdx.store.db import Store
from pdx.store.graph import artifacts
from pdx.store.maintenance import copies
from pdx.store.records import events, runs, scopes, tasks
from tests.support.store import RULES, StoreDriver

ROOT = Path(__file__).parents[2]

TWENTY_AT_ONCE = """
import json, multiprocessing, pathlib, sys
from pdx.store import claims
from pdx.store.db import Store
from tests.support.store import RULES, StoreDriver

def work(_):
    driver = StoreDriver.__new__(StoreDriver)
    driver.store = Store(pathlib.Path(sys.argv[1]), lambda: RULES, create=True, busy_seconds=200)
    start.wait()
    run = driver.run()
    finish = lambda: driver.do(claims.complete, *driver.claim(run=run), {}).id
    return [(driver.add(), finish()) for _ in "12345"]

forks = multiprocessing.get_context("fork")
start = forks.Barrier(20)
with forks.Pool(20) as pool:
    print(json.dumps(sum(pool.map(work, range(20), chunksize=1), [])))
"""


def test_twenty_processes_add_and_claim_on_a_new_database(box):
    done = box.run(sys.executable, "-c", TWENTY_AT_ONCE, box.paths.database, cwd=ROOT, timeout=220)
    added, claimed = zip(*json.loads(done.stdout), strict=True)
    assert len(set(added)) == 100
    assert sorted(claimed) == sorted(added)
    assert box.sql("SELECT DISTINCT status, attempts FROM tasks") == [
        {"status": "done", "attempts": 1}
    ]


def test_a_locked_database_says_so_and_can_still_be_read(driver):
    impatient = Store(driver.store.path, lambda: RULES, busy_seconds=0.01)
    with closing(sqlite3.connect(driver.store.path, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(FsError, match="locked by another program"), impatient.write():
            pass
        with impatient.read() as tx:
            assert tx.value("SELECT count(*) FROM tasks") == 0
    with impatient.write() as tx:
        tx.event("test")


def test_a_full_disk_is_named_and_work_resumes(driver):
    driver.add()
    grant = driver.claim()
    before = driver.dump()
    driver.sql("PRAGMA max_page_count=1")
    with pytest.raises(FsError, match="is full"):
        driver.add(body="x" * 100_000)
    with pytest.raises(FsError, match="is full"):
        driver.do(claims.fail, *grant, "x" * 100_000)
    assert driver.dump() == before
    driver.sql("PRAGMA max_page_count=1000000")
    assert driver.do(claims.fail, *grant, "x" * 100_000).status == "failed"


WRITES_START_TO_FAIL = """
import json, resource, sys
from pdx.domain.errors import FsError
from tests.support.store import StoreDriver

driver, acknowledged = StoreDriver(sys.argv[1]), []
usual = resource.getrlimit(resource.RLIMIT_FSIZE)
resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, usual[1]))
try:
    for _ in range(100):
        acknowledged.append(driver.add(body="x" * 20_000))
except FsError as error:
    resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    print(json.dumps([error.message, [*acknowledged, driver.add()]]))
"""


def test_when_the_disk_refuses_a_commit_just_the_acknowledged_is_stored(box):
    done = box.run(sys.executable, "-c", WRITES_START_TO_FAIL, box.paths.data, cwd=ROOT)
    message, acknowledged = json.loads(done.stdout)
    assert "Free some space" in message
    assert [row["id"] for row in box.sql("SELECT id FROM tasks ORDER BY seq")] == acknowledged
    assert box.sql("PRAGMA integrity_check") == [{"integrity_check": "ok"}]


def test_a_long_lived_store_follows_its_path_to_a_new_file(driver, tmp_path):
    driver.add()
    other = StoreDriver(tmp_path / "other")
    first = other.add()
    with other.store.read() as tx:
        copies.snapshot(tx.db, driver.store.path)
    # The new file gains a WAL before the old connection closes, which must not delete it.
    other.store = Store(driver.store.path, lambda: RULES)
    second = other.add()
    assert [row["id"] for row in driver.sql("SELECT id FROM tasks ORDER BY seq")] == [first, second]
    assert sibling(driver.store.path, "-wal").exists()


def test_a_store_that_vanishes_is_not_quietly_made_again(tmp_path):
    store = Store(tmp_path / "pithos.sqlite", lambda: RULES, create=True)
    store.open()
    store.path.unlink()
    with pytest.raises(UserError, match="no database"), store.write():
        pass


def test_a_savepoint_undoes_only_its_block(driver):
    with driver.store.write() as tx:
        tx.event("kept")
        with suppress(Invalid), tx.savepoint():
            tx.event("undone")
            raise Invalid("No.")
    assert [event["type"] for event in driver.do(events.tail)] == ["kept"]


@pytest.mark.parametrize("text", ["a\0b", "a\ud800b", "\udcffb", "'); DROP TABLE tasks; -- %_"])
def test_any_text_is_data(driver, text):
    stored = text.replace("\ud800", "\ufffd").replace("\udcff", "\ufffd")
    task = driver.add(title=text, body=text, intake_key=text)
    grant = driver.claim(run=driver.run(session_id=text))
    artifact = driver.do(artifacts.add, *grant, "note", text, text)
    driver.do(claims.fail, *grant, text)
    assert driver.do(tasks.body, task) == driver.do(artifacts.body, artifact.id) == stored
    assert driver.task(task).title == stored.replace("\0", "\ufffd")
    assert stored in driver.alerts()[0]["body"]
    for find in (tasks.resolve, runs.resolve, scopes.get, artifacts.get):
        for name in (text, f"repo:/{text}"):
            with pytest.raises((NotFound, Invalid)):
                driver.do(find, name)


def test_a_number_too_large_for_sqlite_is_refused(driver):
    with pytest.raises(Invalid, match="too large"):
        driver.do(events.tail, 2**63)
