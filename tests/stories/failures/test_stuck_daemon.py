"""A daemon that is up and makes no progress is named wherever a person looks."""

import os
import subprocess

import psutil

from pdx.supervisor import presence
from pdx.system import sockets
from pdx.views import daemon_health
from tests.support import fagent
from tests.support.cli import InProcess
from tests.support.fagent import do, on
from tests.support.hosts import runs
from tests.support.web import ui


def open_with_work(box):
    box.write_config("supervisor.toml", {"supervisor": {"interval_seconds": 0.1}})
    agents = fagent.install(box, on("triage", do("wait", path=box.root / "go")))
    box.open()
    task = box.add("Held")
    agents.wait_for("waiting", role="toil")
    return agents, task, psutil.Process(presence.find(box.paths).pid)


def assert_reported(box, cause):
    cli = InProcess(box)
    screen = " ".join(cli.run("pdx", "status").stdout.split())
    assert screen.startswith("Pandora's Box stuck")
    assert cause in screen
    assert cause in cli.json("pdx", "daemon", "status")["daemon"]["trouble"]["cause"]
    checks = cli.json("pdx", "doctor", "--json", check=False)["checks"]
    [check] = [each for each in checks if each["name"] == "daemon"]
    assert (check["status"], check["fix"]) == ("fail", "Run: pdx open")
    assert cause in check["detail"]
    with ui.serving(box) as server:
        page = server.ask("/").text
    assert cause in page
    assert "The box is open" not in page


def assert_goes_on(box, agents, task):
    (box.root / "go").touch()
    assert box.wait_for_task(task, "done")["attempts"] == 1
    box.wait_for_task(box.add("Next"), "done")
    assert len(agents.log("start", role="pandora")) == 1
    assert InProcess(box).json("pdx", "status", "--json")["daemon_trouble"] is None


def test_one_that_fails_every_pass(box):
    agents, task, _ = open_with_work(box)

    box.sql("ALTER TABLE holdups RENAME TO mislaid")
    box.wait(lambda: daemon_health.trouble(box.paths), "the third failure")

    assert_reported(box, "no such table: holdups")
    told = sockets.exchange(box.paths.control_socket, {"kind": "status"}, 60)
    assert told["data"]["daemon"]["trouble"]["kind"] == "failing"
    opened = box.run("pdx", "open", "--detach", check=False)
    assert (opened.returncode, opened.stdout) == (2, "")
    assert "Starting it again did not help" in opened.stderr
    box.sql("ALTER TABLE mislaid RENAME TO holdups")
    assert_goes_on(box, agents, task)


def test_one_that_is_stopped(box):
    # Outside tmux, as under the service. tmux continues a pane that has stopped.
    box.run("pdx", "init")
    fagent.install(box)
    subprocess.Popen(["pdx", "daemon", "run"], env=box.env, start_new_session=True)
    box.wait(box.paths.control_socket.exists, "the daemon")
    agents, task, daemon = open_with_work(box)

    daemon.suspend()

    assert_reported(box, "stopped by a signal")
    assert "Starting a new one" in box.run("pdx", "open", "--detach").stderr
    assert not runs(daemon)
    assert_goes_on(box, agents, task)


def test_one_that_hangs_in_a_pass(box, monkeypatch):
    agents, task, daemon = open_with_work(box)
    status = box.paths.run_files(agents.log("claim")[0]["run_id"]).dir / "exit"
    monkeypatch.setattr(daemon_health, "ANSWER_SECONDS", 0.5)

    # Opening a pipe that nobody writes to never returns, like a file on a dead mount.
    os.mkfifo(pipe := box.root / "pipe")
    os.link(status, kept := box.root / "kept")
    pipe.replace(status)
    box.wait(lambda: daemon_health.trouble(box.paths, 3), "a pass to hang")
    kept.replace(status)

    assert_reported(box, "did not answer within")
    InProcess(box).run("pdx", "open", "--detach")
    assert not runs(daemon)
    assert_goes_on(box, agents, task)
