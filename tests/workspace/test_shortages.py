"""Each kind of shortage, in a worktree's making, a set-up, a check and a landing."""

import os
import shutil
import sys

import pytest

from pdx.store.supervision import holdups, pauses
from pdx.supervisor.box import Box
from pdx.supervisor.launch import failures
from pdx.system.paths import Paths
from pdx.workspace.disks import mounts
from tests.support.faults.disks import Disk, disk_at  # noqa: F401

pytestmark = pytest.mark.slow
NO_DESCRIPTORS = """
import os, resource, sys
if os.path.exists(sys.argv[1]):
    resource.setrlimit(resource.RLIMIT_NOFILE, (3, 3))
open("README.md")
"""


@pytest.fixture
def mount(disk_at):  # noqa: F811
    return disk_at


def look_again(driver):
    driver.box.sql("UPDATE pauses SET until = 0")
    failures.review_holdups(Box(driver.box.paths, driver.store, {}, {}, {}, {}))


def assert_lands_unaided(driver, land, mend):
    assert driver.land(land).parked
    look_again(driver)
    driver.drain()
    assert (driver.task(land).status, driver.task(land).attempts) == ("queued", 0)
    mend()
    look_again(driver)
    driver.drain()
    look_again(driver)
    assert (driver.task(land).status, driver.task(land).attempts) == ("done", 1)
    [alert] = driver.box.alerts()
    assert (alert["kind"], alert["status"]) == ("holdup", "done")
    return alert["title"]


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        (Disk.fill, "is out of space"),
        (lambda disk: disk.fill(leave=500_000), "has too little space"),
        (Disk.use_up_inodes, "has no space for more files"),
        (Disk.make_read_only, "is read-only"),
    ],
)
def test_a_worktree_waits_for_its_disk(driver, box, mount, fault, said):
    driver.commit(driver.repo, {"large.txt": "x" * 1_000_000})
    disk = mount(box.paths.worktrees)
    task = driver.add(worktree=True).task
    fault(disk)
    assert driver.check(task).holdup.title == f"The disk of {disk.path} {said}"
    disk.mend()
    assert (driver.do(task) / "large.txt").stat().st_size == 1_000_000


def test_a_disk_that_is_away_is_not_taken_for_deleted_work(driver, box, mount):
    disk = mount(box.paths.worktrees)
    kept = driver.add("Kept", worktree=True).task
    (driver.do(kept) / "draft").touch()
    land, later = driver.finished(), driver.add("Later", worktree=True).task

    disk.unmount()

    driver.sweep()
    assert "is not mounted" in driver.check(later).holdup.title
    assert "is not mounted" in assert_lands_unaided(driver, land, disk.mount)
    assert driver.sweep() == ["it has uncommitted changes: draft"]


def test_a_repo_whose_disk_is_away_waits_until_a_person_says_that_it_is_gone(driver, box, mount):
    disk = mount(box.root / "disk")
    task = driver.add(directory=box.repo("disk/repo")).task
    disk.unmount()
    os.unlink(driver.check(task).holdup.message.rpartition("rm ")[2])
    refusal = driver.check(task)
    assert (refusal.reason, refusal.holdup) == ("missing_directory", None)


@pytest.mark.parametrize("fault", [Disk.fill, Disk.make_read_only])
def test_a_landing_waits_for_the_repos_disk(driver, box, mount, fault):
    disk = mount(box.root / "disk")
    driver.repo = box.repo("disk/repo")
    land = driver.finished()
    fault(disk)
    assert str(disk.path) in assert_lands_unaided(driver, land, disk.mend)
    assert driver.git("status", "--porcelain") == ""


@pytest.mark.parametrize("step", ["setup", "check"])
def test_a_full_temp_dir_is_blamed_on_neither_the_change_nor_trunk(driver, box, mount, step):
    disk = mount(box.root / "tmp")
    land = driver.finished()
    write = ["sh", "-c", 'head -c 100000 /dev/zero >"$TMPDIR/big" 2>/dev/null']
    driver.configure(**{"check": ["true"], step: write}, mend=1)
    disk.fill()
    assert str(disk.path) in assert_lands_unaided(driver, land, disk.mend)


@pytest.mark.parametrize("step", ["setup", "check"])
def test_a_landing_waits_for_descriptors(driver, box, step):
    land, short = driver.finished(), box.root / "short"
    short.touch()
    driver.configure(
        **{"check": ["true"], step: [sys.executable, "-c", NO_DESCRIPTORS, str(short)]}
    )
    assert "open files" in assert_lands_unaided(driver, land, short.unlink)


def test_a_check_that_only_speaks_of_shortages_still_fails(driver):
    script = "test ! -e a.txt || { echo open: Too many open files; exit 1; }"
    driver.configure(check=["sh", "-c", script])
    assert driver.land(driver.finished()).status == "failed"


@pytest.mark.parametrize(
    ("title", "script"),
    [
        ("Handle ENOSPC", 'cat "$1"'),
        ("Fix too many open files in the pool", 'cat "$1"'),
        ("Report no space left on device", 'cat "$1"'),
        ("Add a", "echo ENOSPC: System limit for number of file watchers reached"),
        ("Add a", "echo error: unable to write file a.txt: Permission denied"),
    ],
)
def test_a_real_failure_does_not_wait_for_the_words_in_it(driver, title, script):
    land = driver.finished(title)
    hook = driver.repo / ".git/hooks/commit-msg"
    hook.write_text(f"#!/bin/sh\n{script}\nexit 1\n")
    hook.chmod(0o755)
    assert driver.land(land).status == "failed"


def test_a_read_only_disk_with_nothing_free_can_be_read(driver, box, mount):
    disk = mount(box.root / "disk")
    task = driver.add(directory=box.repo("disk/repo")).task
    disk.fill()
    disk.make_read_only()
    assert driver.check(task) is None


def test_a_box_that_was_copied_off_its_disk_does_not_wait_for_that_disk(box, mount):
    disk = mount(box.root / "disk")
    paths = Paths(disk.path / "data", disk.path / "config")
    paths.worktrees.mkdir(parents=True)
    mounts.note(paths, paths.worktrees)
    shutil.copytree(paths.data, box.root / "copy")
    disk.unmount()
    (box.root / "copy").rename(paths.data)
    assert any(paths.data.glob("disks/*"))
    assert mounts.away(paths, paths.worktrees) is None


def test_a_broken_set_up_is_tried_for_one_task_and_a_person_may_lift_the_wait(driver, box):
    tries = box.root / "tries"
    driver.configure(setup=["sh", "-c", f"echo try >>{tries}; exit 1"])
    tasks = [driver.add(title, worktree=True).task for title in "abc"]
    for task in tasks:
        why = driver.check(task).holdup
        with driver.store.write() as tx:
            holdups.meet(tx, why, task.id, 60)
    assert (tries.read_text(), len(box.alerts())) == ("try\n", 1)
    driver.cancel(tasks[0])

    with driver.store.write() as tx:
        pauses.resume(tx, why.key)
    look_again(driver)

    driver.replay(tasks[0])
    assert [driver.task(task).parked for task in tasks] == [None] * 3
