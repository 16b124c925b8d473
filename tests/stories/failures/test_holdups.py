"""A passing condition pauses work and raises one alert. It cancels nothing and costs nothing."""

import re
import shlex

import pytest

from tests.support import fagent
from tests.support.fagent import do, on
from tests.support.faults.disks import disk_at  # noqa: F401

WORK = on("execute", do("write", path="{title}.txt"), do("commit"))


def open_with(box, **landing):
    box.write_config(
        "supervisor.toml", {"supervisor": {"backoff_seconds": 0.2}, "landing": landing}
    )
    box.open()


def queue_three(box, repo):
    flags = ("--to", "execute", "--in", repo, "--worktree")
    tasks = [box.add(title, *flags) for title in "abc"]
    box.wait(lambda: all(box.task(task)["parked"] for task in tasks), "all to wait")
    return tasks


def assert_no_harm(box, tasks):
    assert {box.wait_for_task(task, "done")["attempts"] for task in tasks} == {1}
    box.wait(lambda: not box.sql("SELECT 1 FROM pauses"), "the holdup to end")
    [alert] = box.alerts()
    assert (alert["kind"], alert["status"]) == ("holdup", "done")
    return alert


def test_the_worktrees_disk_is_full(box, disk_at):  # noqa: F811
    fagent.install(box, WORK)
    open_with(box)
    disk = disk_at(box.paths.worktrees)
    disk.fill()

    tasks = queue_three(box, box.repo())

    assert "out of space" in box.run("pdx", "status").stdout
    disk.mend()
    title = assert_no_harm(box, tasks)["title"]
    assert title == f"The disk of {box.paths.worktrees} is out of space"


@pytest.mark.parametrize(
    "ending", [do("exit", first=1), do("fail", first=1, reason="The disk is full.")]
)
def test_the_disk_fills_under_an_agent(box, disk_at, ending):  # noqa: F811
    disk = disk_at(box.root / "disk")
    agents = fagent.install(box, on("execute", do("wait", path=box.root / "go"), ending))
    open_with(box)
    task = box.add("Work", "--to", "execute", "--in", box.repo("disk/repo"))
    agents.wait_for("claim")
    disk.fill()

    (box.root / "go").touch()

    box.wait(lambda: box.task(task)["parked"], "the task to wait")
    agents.script(on("execute"))
    disk.mend()
    assert str(disk.path) in assert_no_harm(box, [task])["title"]
    assert len(agents.log("claim")) == 2


def test_a_set_up_that_is_broken_on_trunk_is_mended_by_the_task_that_its_alert_gives(box):
    fagent.install(box, WORK)
    open_with(box, setup=["sh", "-c", "ls Make*.txt || { echo No lock file; exit 1; }"])
    tasks = queue_three(box, box.repo())
    [alert] = box.alerts()
    assert "No lock file" in alert["body"]

    command = re.search("pdx add .*", alert["body"])[0]
    box.run(*shlex.split(command))

    assert_no_harm(box, tasks)
