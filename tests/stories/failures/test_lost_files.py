"""The data dir is moved, removed or copied while the box is open."""

import os
import shutil
import subprocess

import psutil
import pytest

from pdx.hosts.local import process_tree
from pdx.supervisor import presence
from pdx.system.paths import Paths
from tests.support import fagent
from tests.support.box import Box
from tests.support.cli import InProcess
from tests.support.fagent import do, on
from tests.support.hosts import process_in, runs

ORPHAN = 'setsid sleep 600 >/dev/null 2>&1 & echo $! > "$HOME/orphan"'


def open_with_work(box):
    # Outside the data dir, so that the next `pdx open` still has its config.
    box.env["PDX_USER_DATA_DIR"] = str(box.root / "config")
    box.paths = Paths(box.paths.data, box.root / "config")
    agents = fagent.install(box, on("triage", do("run", argv=["sh", "-c", ORPHAN]), do("hang")))
    box.open()
    task = box.add("Held")
    process_in(box.home / "orphan")
    agents.wait_for("idle", role="pandora")
    return agents, task


def move(box):
    return box.paths.data.rename(box.root / "moved")


def remove(box):
    shutil.rmtree(move(box))


def empty(box):
    remove(box)
    box.paths.data.mkdir(0o700, exist_ok=True)


@pytest.mark.parametrize("lose", [move, empty])
def test_open_makes_no_second_pandora_and_close_ends_the_first(box, lose):
    agents, _ = open_with_work(box)

    lose(box)

    screen = " ".join(box.run("pdx", "status").stdout.split())
    assert screen.startswith("Pandora's Box stuck")
    assert ("still running" in screen, "pdx open" in screen) == (True, False)
    assert "end the box with: pdx close" in box.error("pdx", "open", "--json")["message"]
    assert not box.paths.database.exists()
    box.close()
    box.wait(lambda: not box.processes(), "every process to end")
    assert box.run("pdx", "status").stdout.startswith("Pandora's Box closed")
    box.open()
    agents.wait_for("start", role="pandora", count=2)
    assert sorted(box.sessions()) == ["pdx--daemon", "pdx--pandora"]


def test_the_old_daemon_starts_nothing_for_a_new_store_and_doctor_knows_of_it(box):
    agents, _ = open_with_work(box)
    box.write_config("supervisor.toml", {"supervisor": {"interval_seconds": 0.1}})
    remove(box)
    checks = InProcess(box).json("pdx", "doctor", "--json", check=False)["checks"]
    assert "The box is still running" in next(c for c in checks if c["name"] == "daemon")["detail"]

    box.run("pdx", "add", "In a new store")

    box.wait(lambda: box.alerts() or agents.log("start")[2:], "the daemon to find it")
    assert len(agents.log("start")) == 2
    assert "end the box with: pdx close" in box.error("pdx", "open", "--json")["message"]


def test_it_goes_on_once_it_is_put_back(box):
    agents, task = open_with_work(box)
    moved = move(box)
    assert box.json("pdx", "status", "--json")["daemon_trouble"]["kind"] == "lost"

    moved.rename(box.paths.data)

    box.add("Next", "--to", "escalate")
    agents.wait_for("message", role="pandora")
    assert len(agents.log("start")) == 2
    assert box.task(task)["status"] == "claimed"


def test_a_link_left_where_it_was_keeps_the_box_whole(box):
    agents, _ = open_with_work(box)

    box.paths.data.symlink_to(move(box))

    box.open()
    box.run("pdx", "tell", "pandora", "Still there?")
    agents.wait_for("message", role="pandora")
    assert len(agents.log("start")) == 2
    box.close()
    box.wait(lambda: not box.processes(), "every process to end")


def test_it_is_closed_from_where_it_was_moved_to_at_no_cost(box):
    agents, task = open_with_work(box)
    box.env["PDX_DATA_DIR"] = str(moved := move(box))
    box.paths = Paths(moved, box.paths.user)

    assert "was moved from" in box.run("pdx", "status").stdout
    assert "pdx close && pdx open" in box.error("pdx", "open", "--json")["message"]
    box.close()

    box.wait(lambda: not box.processes(), "every process to end")
    agents.script()
    box.open()
    assert box.wait_for_task(task, "done")["attempts"] == 1
    assert box.alerts() == []


def test_close_ends_nothing_of_a_persons_or_of_another_box(box):
    neighbour = Box(box.root / "neighbour", data=f"{box.paths.data}2")
    neighbour.env["TMUX_TMPDIR"] = box.tmux_dir
    try:
        open_with_work(box)
        open_with_work(neighbour)
        box.tmux("new-session", "-d", "-s", "pdx--notes", "cat")
        box.tmux("new-session", "-d", "-s", "logs", "tail", "-f", box.paths.log)
        sessions = set(box.sessions()) - {"pdx--daemon", "pdx--pandora"}
        shell = subprocess.Popen(["sleep", "600"], env=box.env, cwd=box.paths.data)
        theirs = [
            psutil.Process(presence.find(neighbour.paths).pid),
            process_in(neighbour.home / "orphan"),
            psutil.Process(shell.pid),
        ]
        ours = [psutil.Process(presence.find(box.paths).pid), process_in(box.home / "orphan")]

        remove(box)
        box.close()

        assert not any(map(runs, ours))
        assert all(map(runs, theirs))
        assert set(box.sessions()) == sessions
        assert neighbour.sql("SELECT phase FROM launches") == [{"phase": "live"}] * 2
    finally:
        neighbour.destroy()


def test_closing_a_copy_leaves_the_original_running(box):
    agents, task = open_with_work(box)
    before = [process_in(box.home / "orphan"), psutil.Process(presence.find(box.paths).pid)]
    before += [psutil.Process(each["pid"]) for each in agents.log("start")]
    box.run("cp", "-R", box.paths.data, box.root / "copy", check=False)

    box.run("pdx", "close", "--data-dir", box.root / "copy")

    assert all(map(runs, before))
    assert sorted(box.sessions()) == ["pdx--daemon", "pdx--pandora"]
    assert box.task(task)["status"] == "claimed"


def test_close_fails_and_names_what_it_could_not_end(box, monkeypatch):
    open_with_work(box)
    orphan = process_in(box.home / "orphan")
    remove(box)
    send = process_tree.send

    def refused_for_one(processes, *signals):
        """As for a process that `sudo` started."""
        send([each for each in processes if each != orphan], *signals)

    monkeypatch.setattr(process_tree, "send", refused_for_one)
    monkeypatch.setattr(process_tree, "KILL_SECONDS", 0.5)
    monkeypatch.setattr("pdx.daemon.lifecycle._STRAY_GRACE_SECONDS", 0.5)
    said = InProcess(box).error("pdx", "close", "--json")["message"]

    assert f"Still running: {orphan.pid} (sleep 600). Run `kill -9 {orphan.pid}`" in said
    assert box.sessions() == []


def test_a_daemon_whose_lock_was_removed_gets_no_twin(box):
    agents, task = open_with_work(box)
    first = psutil.Process(presence.find(box.paths).pid)

    os.unlink(box.paths.lock)
    box.open()

    assert not runs(first)
    assert len(agents.log("start")) == 2
    assert box.task(task)["status"] == "claimed"
