import os
import shutil
import threading

import pytest

from pdx.domain.errors import FsError, Invalid
from pdx.store import transfer
from pdx.store.connection import sibling
from pdx.store.db import Store
from pdx.system.locks import try_lock
from tests.support.cli import InProcess
from tests.support.store import RULES
from tests.support.waiting import wait_until


def task_ids(path):
    store = Store(path, lambda: RULES)
    with store.read() as tx:
        assert tx.value("PRAGMA integrity_check") == "ok"
        found = [row[0] for row in tx.all("SELECT id FROM tasks ORDER BY seq")]
    store.close()
    return found


def test_a_backup_during_writes_holds_all_that_was_acknowledged(driver, tmp_path):
    acknowledged, stop = [driver.add()], threading.Event()
    assert acknowledged[0].encode() in sibling(driver.store.path, "-wal").read_bytes()

    def write():
        while not stop.is_set():
            acknowledged.append(driver.add())

    writer = threading.Thread(target=write)
    writer.start()
    try:
        wait_until(lambda: len(acknowledged) > 5)
        before = list(acknowledged)
        count = transfer.backup(driver.store, tmp_path / "copy")
    finally:
        stop.set()
        writer.join()
    assert sorted(os.listdir(tmp_path)) == ["copy", "data"]
    assert (tmp_path / "copy").stat().st_mode & 0o777 == 0o600
    copied = task_ids(tmp_path / "copy")
    assert (copied[: len(before)], len(copied)) == (before, count)


@pytest.mark.parametrize("main_file", ["sound", "ruined", "empty", "missing"])
def test_a_restore_does_not_apply_a_leftover_wal(driver, tmp_path, main_file):
    first = driver.add()
    transfer.backup(driver.store, tmp_path / "copy")
    later = driver.add()
    # What a crash leaves: the files as they were while open.
    crashed = shutil.copytree(driver.store.path.parent, tmp_path / "crashed") / "pithos.sqlite"
    if main_file == "missing":
        crashed.unlink()
    elif main_file != "sound":
        crashed.write_bytes(b"ruined" * 2000 if main_file == "ruined" else b"")

    kept = transfer.restore(tmp_path / "copy", crashed)

    assert task_ids(crashed) == [first]
    assert kept.parent == crashed.parent / "backups"
    if main_file == "sound":
        assert task_ids(kept) == [first, later]
    else:
        assert later.encode() in sibling(kept, "-wal").read_bytes()


def test_a_store_that_stayed_open_sees_the_restore(driver, tmp_path):
    first = driver.add()
    transfer.backup(driver.store, tmp_path / "copy")
    driver.add()
    transfer.restore(tmp_path / "copy", driver.store.path)
    assert driver.sql("SELECT id FROM tasks") == [{"id": first}]


@pytest.mark.parametrize("content", [b"", b"not a database" * 100, "cut"])
def test_an_unsound_file_is_not_restored(driver, tmp_path, content):
    first, file = driver.add(), tmp_path / "copy"
    transfer.backup(driver.store, file)
    file.write_bytes(file.read_bytes()[:-5000] if content == "cut" else content)
    with pytest.raises(Invalid, match="not a sound Pithos database"):
        transfer.restore(file, driver.store.path)
    assert task_ids(driver.store.path) == [first]


def test_a_damaged_store_gives_no_backup_to_trust(driver, tmp_path):
    page = driver.sql("SELECT rootpage FROM sqlite_master WHERE name = 'artifacts'")[0]["rootpage"]
    driver.store.close()
    with driver.store.path.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)
    with pytest.raises(FsError, match="damaged"):
        transfer.backup(driver.store, tmp_path / "copy")
    assert not (tmp_path / "copy").exists()


def test_the_commands(box):
    cli, file = InProcess(box), box.root / "a copy?#%.sqlite"
    cli.run("pdx", "add", "Before")
    assert cli.json("pdx", "backup", file, "--json")["task_count"] == 1
    assert "--force" in cli.error("pdx", "backup", file)["message"]
    cli.run("pdx", "backup", file, "--force")
    for bad in (box.paths.database, f"{box.paths.database}-wal", box.root, box.root / "no/dir"):
        assert cli.error("pdx", "backup", bad, "--force")["code"] == "VALIDATION_ERROR"
    cli.run("pdx", "add", "After")

    daemon = try_lock(box.paths.lock)
    assert "pdx close" in cli.error("pdx", "restore", file)["message"]
    os.close(daemon)
    assert cli.json("pdx", "restore", file, "--json")["previous"].startswith(str(box.paths.backups))
    assert box.sql("SELECT title FROM tasks") == [{"title": "Before"}]
